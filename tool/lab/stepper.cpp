#include "lab/stepper.hpp"

#include <algorithm>
#include <utility>

#include <libpq-fe.h>
#include <poll.h>

#include "access.hpp"
#include "pg/server_error.hpp"
#include "pg/session.hpp"

namespace unknot::tool {
namespace {

constexpr std::string_view wait_graph_sql = R"(
  SELECT waiter.place - 1, pg_catalog.array_position($1, blocker) - 1
  FROM pg_catalog.unnest($1) WITH ORDINALITY AS waiter(pid, place),
       pg_catalog.unnest(pg_catalog.pg_blocking_pids(pid)
                         || pg_catalog.pg_safe_snapshot_blocking_pids(pid)) AS blocker
  WHERE blocker = ANY ($1))";

void wait_until_readable(std::vector<pollfd> sockets, pg::Deadline deadline) {
  const auto left =
      std::clamp<std::chrono::nanoseconds>(deadline - pg::Clock::now(), {}, std::chrono::hours{1});
  const timespec timeout{.tv_sec = left / std::chrono::seconds{1},
                         .tv_nsec = (left % std::chrono::seconds{1}).count()};
  ppoll(sockets.data(), sockets.size(), &timeout, nullptr);
}

pollfd socket_of(const SteppedSession& session) {
  return {.fd = PQsocket(session.raw()), .events = POLLIN, .revents = 0};
}

bool extend_to_cycle(const Stepper::WaitGraph& graph, std::vector<std::size_t>& path,
                     std::vector<bool>& visited) {
  visited[path.back()] = true;
  for (const std::size_t next : graph[path.back()]) {
    if (const auto start = std::ranges::find(path, next); start != path.end()) {
      path.erase(path.begin(), start);
      return true;
    }
    path.push_back(next);
    if (!visited[next] && extend_to_cycle(graph, path, visited)) {
      return true;
    }
    path.pop_back();
  }
  return false;
}

}  // namespace

SteppedSession::SteppedSession(const std::string& conninfo)
    : connection_(pg::connect(conninfo, {})) {
  const auto on_notice = [](void* session, const pg_result* notice) {
    auto& self = *static_cast<SteppedSession*>(session);
    Error::Fields fields = pg::error_fields(notice, {});
    if (fields.sqlstate == report_sqlstate) {
      self.reports_.push_back(std::move(fields));
    } else if (fields.message.find(" detected deadlock while ") != std::string::npos) {
      self.has_deadlock_notice_ = true;
    }
    self.pass_notice_on_(nullptr, notice);
  };
  pass_notice_on_ = PQsetNoticeReceiver(raw(), on_notice, this);
  PQsetNoticeProcessor(raw(), [](void* /*unused*/, const char* /*notice*/) {}, nullptr);
}

void SteppedSession::listen_for_deadlocks() {
  run("SET log_lock_waits = on; SET client_min_messages = log; SET lc_messages = 'C'");
  has_deadlock_notice_ = false;
}

void SteppedSession::start(const std::string& sql, const std::string* copy_data) {
  copy_data_ = copy_data;
  replies_.clear();
  if (PQsendQuery(raw(), sql.c_str()) == 0) {
    throw ConnectionLost{{.message = pg::last_message(raw())}};
  }
  busy_ = true;
}

bool SteppedSession::advance() {
  // On a broken connection PQgetResult yields the error without blocking.
  const bool broken = busy_ && PQconsumeInput(raw()) == 0;
  while (busy_ && (broken || PQisBusy(raw()) == 0)) {
    if (Reply reply = next_reply()) {
      replies_.push_back(std::move(reply));
    }
  }
  return !busy_;
}

bool SteppedSession::has_reply() const {
  return PQisBusy(raw()) == 0 || PQconsumeInput(raw()) == 0 || PQisBusy(raw()) == 0;
}

SteppedSession::Reply SteppedSession::next_reply() {
  Reply reply{PQgetResult(raw()), &PQclear};
  busy_ = reply != nullptr;
  const bool copies_in = PQresultStatus(reply.get()) == PGRES_COPY_IN;
  const bool copies_out = PQresultStatus(reply.get()) == PGRES_COPY_OUT;
  if ((copies_in || copies_out) && copy_data_ == nullptr) {
    throw UsageError{{.message = "a step cannot COPY from or to the client",
                      .hint = "Use INSERT or SELECT in its place."}};
  }
  if (copies_in) {
    PQputCopyData(raw(), copy_data_->data(), static_cast<int>(copy_data_->size()));
    PQputCopyEnd(raw(), nullptr);
  }
  for (char* row = nullptr; copies_out && PQgetCopyData(raw(), &row, 0) > 0;) {
    PQfreemem(row);
  }
  return reply;
}

std::vector<SteppedSession::Reply> SteppedSession::take_replies() {
  return std::exchange(replies_, {});
}

std::vector<SteppedSession::Reply> SteppedSession::run(const std::string& sql) {
  start(sql);
  do {  // NOLINT(*-avoid-do-while): no reply comes at once
    wait_for_input(pg::no_deadline);
  } while (!advance());
  if (const auto error = first_error(replies_)) {
    throw Error{*error};
  }
  return take_replies();
}

void SteppedSession::wait_for_input(pg::Deadline deadline) const {
  wait_until_readable({socket_of(*this)}, deadline);
}

int SteppedSession::pid() const {
  return PQbackendPID(raw());
}

void require_no_pooler(const std::string& conninfo) {
  SteppedSession session{conninfo};
  const auto replies = session.run("SELECT pg_catalog.pg_backend_pid()");
  // A pooler makes up the process id that it announces.
  if (std::to_string(session.pid()) != PQgetvalue(replies.front().get(), 0, 0)) {
    throw UsageError{
        {.message = "-d leads to a connection pooler such as PgBouncer, through which unknot "
                    "cannot see which session is waiting",
         .hint = "Give PostgreSQL's own host and port, or leave out -d for a private server."}};
  }
}

std::optional<Error::Fields> first_error(const std::vector<SteppedSession::Reply>& replies) {
  for (const auto& reply : replies) {
    if (PQresultStatus(reply.get()) == PGRES_FATAL_ERROR) {
      return pg::error_fields(reply.get(), {});
    }
  }
  return std::nullopt;
}

Stepper::Stepper(const std::string& conninfo, std::size_t sessions)
    : control_session_(std::make_shared<pg::Session>(conninfo, std::source_location::current())),
      control_(detail::Access::connection({control_session_.get(), [](pg::Session*) {}})) {
  while (sessions_.size() < sessions) {
    sessions_.push_back(std::make_unique<SteppedSession>(conninfo));
  }
}

std::vector<Result> Stepper::ask(const Batch& questions) {
  return control_session_->run(detail::Access::statements(questions), {.prepare = true});
}

std::vector<int> Stepper::pids() const {
  std::vector<int> all;
  all.reserve(size());
  for (const auto& stepped : sessions_) {
    all.push_back(stepped->pid());
  }
  return all;
}

Stepper::WaitGraph Stepper::wait_graph() {
  WaitGraph graph(size());
  const Result waits = ask(Batch{}.add(wait_graph_sql, pids())).front();
  for (const Row row : waits) {
    graph.at(row.get<std::size_t>(0)).push_back(row.get<std::size_t>(1));
  }
  return graph;
}

std::size_t Stepper::count_active() {
  constexpr std::string_view sql =
      "SELECT FROM pg_catalog.pg_stat_activity WHERE pid = ANY ($1) AND state = 'active'";
  return control_.exec(sql, pids()).size();
}

void Stepper::cancel_step(std::size_t index) {
  SteppedSession& stepped = session(index);
  while (!stepped.advance()) {
    control_.exec("SELECT pg_catalog.pg_cancel_backend($1)", stepped.pid());
    stepped.wait_for_input(pg::Clock::now() + std::chrono::milliseconds{50});
  }
}

void Stepper::wait_for_input(pg::Deadline deadline) {
  std::vector<pollfd> sockets;
  for (const auto& stepped : sessions_) {
    if (stepped->is_busy()) {
      sockets.push_back(socket_of(*stepped));
    }
  }
  wait_until_readable(std::move(sockets), deadline);
}

std::vector<std::size_t> find_cycle(const Stepper::WaitGraph& graph) {
  std::vector<bool> visited(graph.size());
  for (std::size_t start = 0; start < graph.size(); ++start) {
    if (std::vector path{start}; !visited[start] && extend_to_cycle(graph, path, visited)) {
      return path;
    }
  }
  return {};
}

}  // namespace unknot::tool
