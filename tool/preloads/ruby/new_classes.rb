# frozen_string_literal: true

require_relative "connection"
require_relative "tests"

module UnknotPreload
  # Notices the driver and the test runner as their classes are made. Unlike a hook on `require`,
  # it survives Bundler and Bootsnap, and is in no backtrace. It costs two comparisons for a class.
  module NewClasses
    NAME = Module.instance_method(:name) # a class may redefine its own

    def self.notice(parent, child)
      child.extend(Connection::NewMethods) if NAME.bind_call(child) == "PG::Connection"
      child.include(Tests::MinitestHooks) if NAME.bind_call(parent) == "Minitest::Test"
    rescue StandardError
      nil
    end

    private

    def inherited(child)
      NewClasses.notice(self, child)
      super
    end
  end

  Object.extend(NewClasses)
  Connection.wrap_all(::PG::Connection) if defined?(::PG::Connection)
end
