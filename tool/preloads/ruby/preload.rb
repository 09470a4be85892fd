# frozen_string_literal: true

# Starts unknot's preload. It runs before Bundler, so it requires no gem, not even a default one.
# Every Ruby that the command starts reads this file, so it keeps to syntax that all can parse.
begin
  new_enough = (RUBY_VERSION.split(".").map(&:to_i) <=> [2, 7]) >= 0
  if new_enough && !defined?(UnknotPreload) && File.writable?(ENV.fetch("UNKNOT_NOTES", ""))
    require_relative "new_classes"
  end
rescue StandardError, ScriptError
  nil
end
