# frozen_string_literal: true

require 'logger'
require 'rails'
require 'active_record/railtie'

module Blog
  # Active Record alone, without a web server.
  class Application < Rails::Application
    config.root = File.expand_path('..', __dir__)
    config.load_defaults 6.1
    config.eager_load = false
    config.logger = Logger.new(nil)
  end
end
