// Follows both directions of one connection after its start-up packet. It does no I/O.
//
// A client may send any number of messages ahead. They wait in a queue, and each takes effect only
// when the server's answer shows that it was read, as the server itself goes through them.
#pragma once

#include <deque>
#include <map>
#include <memory>

#include "capture/exchange.hpp"
#include "capture/frames.hpp"

namespace unknot::tool {

class Conversation {
 public:
  /// These throw ProtocolError.
  void from_client(std::string_view bytes);
  /// Returns the exchanges that these bytes complete.
  std::vector<Exchange> from_server(std::string_view bytes);

  [[nodiscard]] int backend_pid() const { return backend_pid_; }
  /// The SQLSTATE with which the server refused the login, or empty.
  [[nodiscard]] const std::string& login_error() const { return login_error_; }

 private:
  using Columns = std::shared_ptr<const std::vector<AnswerColumn>>;

  struct Prepared {
    std::shared_ptr<const std::string> sql{};
    std::vector<std::uint32_t> types{};
    Columns columns{};
  };
  struct Portal {
    Request request{};
    Columns columns{};
  };
  struct Message {
    char type = 0;
    std::string name{};  ///< of a statement or a portal
    bool names_statement = false;
    Prepared parsed{};
    std::string source{};  ///< the statement that a Bind uses
    std::vector<Parameter> parameters{};
    std::vector<std::uint32_t> result_formats{};
    std::string data{};
  };

  void client_message(char type, Fields fields);
  void server_message(char type, Fields fields, std::vector<Exchange>& done);
  /// The message that the server is working on, if it is of this type.
  Message* current(char type);
  void acknowledge(char type);
  void bind(Message& message);
  void describe(Columns columns);
  void note_row(Fields fields);
  void take_copy_data();
  void end_statement(std::string_view tag, std::string_view sqlstate);
  void fail(std::string_view sqlstate);
  Exchange end_exchange(bool is_idle);
  std::shared_ptr<const std::string> shared_text(std::string_view sql);
  Columns shared_columns(const std::vector<AnswerColumn>& columns);

  FrameReader client_;
  FrameReader server_;
  std::deque<Message> unread_{Message{.type = 'S'}};  // logging in ends like a Sync
  bool is_copying_ = false;
  bool skips_to_sync_ = false;
  std::map<std::string, Prepared> prepared_;
  std::map<std::string, Portal> portals_;
  std::map<std::string_view, std::shared_ptr<const std::string>> texts_;
  std::map<std::vector<AnswerColumn>, Columns> columns_;
  Outcome outcome_;
  std::size_t rows_ = 0;
  std::vector<Outcome> script_outcomes_;
  Exchange exchange_;
  std::string application_;
  int backend_pid_ = 0;
  std::string login_error_;
};

}  // namespace unknot::tool
