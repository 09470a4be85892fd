# frozen_string_literal: true

require_relative "files"

module UnknotPreload
  # Finds the application's frames that led to a statement.
  module Stack
    MAX_FRAMES = 12

    # What lies beyond these only launched the test.
    TEST_RUNNERS = ["/minitest/test.rb", "/rspec/core/example.rb"].freeze

    # Each is [path, line, method name], innermost first.
    def self.application_frames
      frames = []
      caller_locations.each do |location|
        file = location.absolute_path || location.path
        path = file && Files.application_path(file)
        break if file&.end_with?(*TEST_RUNNERS)
        next unless path && location.lineno.positive?

        # A C method, such as `each`, shows as one more frame on its caller's line.
        frames.pop if frames.last&.first(2) == [path, location.lineno]
        break if frames.size == MAX_FRAMES

        name = location.base_label.to_s
        frames << [path, location.lineno, name.start_with?("<") ? "" : name]
      end
      frames
    end
  end
end
