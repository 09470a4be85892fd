# frozen_string_literal: true

require_relative "notes"

module UnknotPreload
  # Wraps the C methods of PG::Connection that send statements. All else, such as `transaction`
  # and `copy_data`, goes through them.
  #
  # Each is replaced in place as soon as it is defined, so the gem's aliases are of the wrappers.
  # A prepended module would loop for ever under a profiler that chains these methods by alias.
  module Connection
    WAITS_FOR_ANSWER = /\A(a?sync_)?(exec|query|exec_params|exec_prepared)\z/.freeze
    PREPARES = /\A(a?sync_|send_)?prepare\z/.freeze
    SENDS_TEXT = /\Asend_query(_params)?\z/.freeze
    SENDS_PREPARED = /\Asend_query_prepared\z/.freeze
    WRAPPED = Regexp.union(WAITS_FOR_ANSWER, PREPARES, SENDS_TEXT, SENDS_PREPARED)

    module NewMethods
      private

      def method_added(name)
        Connection.wrap(self, name)
        super
      end
    end

    @prepared = {} # the start of each statement's text, by backend and name

    class << self
      def wrap_all(owner)
        owner.instance_methods(false).each { |name| wrap(owner, name) }
      end

      def wrap(owner, name)
        return unless WRAPPED.match?(name)

        original = owner.instance_method(name)
        return if original.source_location # not the C method, but something that calls it

        owner.remove_method(name) # or `ruby -w` warns of a redefinition
        owner.define_method(name) do |*arguments, &block|
          span = Connection.before(self, name, arguments)
          original.bind_call(self, *arguments, &block)
        rescue StandardError => e
          Connection.hide_wrapper(e)
          raise
        ensure
          Notes.close_span(span) if span
        end
      rescue StandardError
        nil
      end

      # Returns the backend's process id if it opened a span.
      def before(connection, name, arguments)
        pid = connection.backend_pid
        if WAITS_FOR_ANSWER.match?(name)
          Notes.open_span(pid)
          return pid
        end
        note_or_remember(pid, name, *arguments)
        nil
      rescue StandardError
        nil
      end

      # Ruby gives a C method's frame its caller's line, so that frame gets the real caller's back.
      def hide_wrapper(error)
        lines = error.backtrace
        first = lines.index { |line| line.start_with?(__FILE__) }
        count = lines.drop(first).take_while { |line| line.start_with?(__FILE__) }.size
        real_caller = lines[first + count][/\A.*:\d+(?=:in )/]
        c_frame = real_caller + lines[first][/:in .*\z/]
        error.set_backtrace([*lines.take(first), c_frame, *lines.drop(first + count)])
      rescue StandardError
        nil
      end

      private

      def note_or_remember(pid, method_name, text_or_name, prepared_text = nil, *)
        case method_name
        when SENDS_TEXT
          Notes.request(pid, Notes.start_of(text_or_name))
        when PREPARES
          @prepared[[pid, text_or_name.dup]] = Notes.start_of(prepared_text)
        when SENDS_PREPARED
          start = @prepared[[pid, text_or_name]]
          Notes.request(pid, start) if start
        end
      end
    end
  end
end
