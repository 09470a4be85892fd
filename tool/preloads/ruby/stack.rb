# frozen_string_literal: true

require_relative "files"

module UnknotPreload
  # Finds the application's frames that led to a statement.
  module Stack
    MAX_FRAMES = 12

    # What lies beyond these only launched the test.
    TEST_RUNNERS = ["/minitest/test.rb", "/rspec/core/example.rb"].freeze

    # A statement in Rails has some 200 frames. Those of one file share one string for its name, so
    # looking it up by identity saves hashing each.
    @roles = {}.compare_by_identity

    class << self
      # Each is [path, line, method name], innermost first.
      def application_frames
        frames = []
        caller_locations.each do |location|
          file = location.absolute_path || location.path
          role = @roles[file] ||= role_of(file)
          next if role == :library
          break if role == :test_runner

          add(frames, role, location)
          break if frames.size > MAX_FRAMES
        end
        frames.first(MAX_FRAMES)
      end

      private

      # :test_runner, :library, or the real path of a file of the application.
      def role_of(file)
        return :library unless file
        return :test_runner if file.end_with?(*TEST_RUNNERS)

        Files.application_path(file) || :library
      end

      def add(frames, path, location)
        line = location.lineno
        return unless line.positive?

        # A C method, such as `each`, shows as one more frame on its caller's line.
        frames.pop if frames.last&.first(2) == [path, line]
        name = location.base_label.to_s
        frames << [path, line, name.start_with?("<") ? "" : name]
      end
    end
  end
end
