# frozen_string_literal: true

require_relative "stack"
require_relative "tests"

module UnknotPreload
  # Writes the notes that tell unknot where statements come from. It makes its own JSON, since
  # loading the json gem could clash with the version in the application's Gemfile.
  module Notes
    PATH = ENV.fetch("UNKNOT_NOTES").dup.freeze
    APPEND = File::WRONLY | File::APPEND
    NEEDS_ESCAPE = /["\\\x00-\x1f]/.freeze

    class << self
      # All that the connection sends until close_span comes from here.
      def open_span(pid)
        write(%({"pid":#{pid},#{origin}}\n))
      end

      def close_span(pid)
        write(%({"pid":#{pid}}\n))
      end

      # Stands for the connection's next request that starts with this text.
      def request(pid, start)
        write(%({"pid":#{pid},"sql":#{quote(start)},#{origin}}\n))
      end

      # As much of a statement as is the same on the wire in every encoding.
      def start_of(sql)
        sql.encoding.ascii_compatible? ? sql.byteslice(0, 120).b[/\A[\x01-\x7f]*/] : ""
      end

      private

      def origin
        frames = Stack.application_frames.map do |path, line, name|
          "[#{quote(path)},#{line},#{quote(name)}]"
        end
        stack = %("stack":[#{frames.join(",")}])
        test = Tests.current
        test ? %(#{stack},"test":#{quote(test)}) : stack
      rescue StandardError
        %("stack":[])
      end

      def quote(text)
        escaped = utf8(text).gsub(NEEDS_ESCAPE) { |character| format("\\u%04x", character.ord) }
        %("#{escaped}")
      end

      def utf8(text)
        return text if text.ascii_only?

        # Under the C locale a path has no real encoding, and is most likely UTF-8.
        unlabelled = [Encoding::BINARY, Encoding::US_ASCII].include?(text.encoding)
        text = text.dup.force_encoding(Encoding::UTF_8) if unlabelled
        text.encode(Encoding::UTF_8, invalid: :replace, undef: :replace)
      end

      # A descriptor that stayed open could be closed by the application, and its number reused.
      def write(line)
        file = IO.for_fd(IO.sysopen(PATH, APPEND), APPEND).binmode
        begin
          file.syswrite(line)
        ensure
          file.close
        end
      rescue StandardError
        nil
      end
    end
  end
end
