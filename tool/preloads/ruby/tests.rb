# frozen_string_literal: true

module UnknotPreload
  # Knows the running test of Minitest, and so of Rails, and of RSpec.
  module Tests
    # Uses the hooks that Minitest offers to libraries, so as to add no frame to a test's stack.
    module MinitestHooks
      def before_setup
        Tests.start(self)
        super
      end

      def after_teardown
        super
      ensure
        Tests.finish
      end
    end

    @name_by_thread = {}

    class << self
      def start(test)
        @name_by_thread[Thread.current] = "#{test.class}##{test.name}"
      rescue StandardError
        nil
      end

      def finish
        @name_by_thread.delete(Thread.current)
      end

      def current
        @name_by_thread[Thread.current] || rspec_example || only_running_test
      end

      private

      def rspec_example
        ::RSpec.current_example&.full_description if defined?(::RSpec.current_example)
      end

      # Another thread, such as a system test's server, works for the test if there is only one.
      def only_running_test
        names = @name_by_thread.values
        names.first if names.size == 1
      end
    end
  end
end
