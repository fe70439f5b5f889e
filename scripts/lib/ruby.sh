# shellcheck shell=bash
# Debian's Ruby, Rails and RuboCop, unpacked into a directory of their own in the cache.

RUBY_PACKAGES=(ruby-railties ruby-activerecord ruby-pg rake rubocop)
RUBY_HOME=$CACHE/ruby

has_ruby_environment() { [[ -x $RUBY_HOME/ruby ]]; }

# Ruby looks for its libraries under /usr, so a script tells it where they are instead.
write_ruby_script() {
    local usr=$RUBY_HOME/usr machine=$HOSTTYPE-linux-gnu programs libraries gems
    programs=("$usr"/bin/ruby[0-9]*)
    libraries=("$usr"/lib{,/"$machine"}/ruby/vendor_ruby{/[0-9]*,} "$usr"/lib{,/"$machine"}/ruby/[0-9]*)
    gems=("$usr"/{share,lib/"$machine"}/rubygems-integration/* "$usr"/lib/ruby/gems/*)
    local IFS=:
    {
        echo '#!/usr/bin/env bash'
        printf 'export %s=%q\n' RUBYLIB "${libraries[*]}" GEM_PATH "${gems[*]}" GEM_HOME "$RUBY_HOME/gems" \
            LD_LIBRARY_PATH "$usr/lib/$machine:$RUBY_HOME/lib/$machine"
        printf 'exec %q "$@"\n' "${programs[0]}"
    } >"$RUBY_HOME/ruby.new"
    chmod +x "$RUBY_HOME/ruby.new"
    mv "$RUBY_HOME/ruby.new" "$RUBY_HOME/ruby"
}

# It takes all of Ruby, whatever the machine has, so that the two never mix.
create_ruby_environment() {
    local packages
    if has_ruby_environment || ! apt_offers "${RUBY_PACKAGES[0]}"; then return; fi
    mapfile -t packages < <(private_apt apt-get -o Dir::State::status=/dev/null install --simulate \
        --no-install-recommends "${RUBY_PACKAGES[@]}" | sed -En 's/^Inst ((ruby|libruby|rake|racc|rubocop)[^ ]*) .*/\1/p')
    UNPACKED=$RUBY_HOME unpack_packages "${packages[@]}"
    # RuboCop's table of character widths is looked for under /usr, and then here.
    ln -sfn ../../share/ruby-unicode-display-width "$RUBY_HOME/usr/lib/ruby/data"
    write_ruby_script
}

# Tells the tests where it is, unless the caller has named another.
export_ruby() {
    if [[ -z ${SEGSEQ_RUBY:-} ]] && has_ruby_environment; then export SEGSEQ_RUBY=$RUBY_HOME/ruby; fi
}
