# frozen_string_literal: true

# Rails sets a sequence to max(id) after it loads fixtures. This leaves one that has a block alone.
module KeepBoundedSequences
  def reset_pk_sequence!(table, column = nil, sequence = nil)
    name = quote((sequence || pk_and_sequence_for(table)&.last)&.then { |found| quote_table_name(found) })
    super unless select_value("SELECT seqmin > 1 FROM pg_sequence WHERE seqrelid = #{name}::regclass")
  end
end

require 'active_record/connection_adapters/postgresql_adapter'
ActiveRecord::ConnectionAdapters::PostgreSQLAdapter.prepend(KeepBoundedSequences)
