#include "pg/session.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>
#include <libpq-fe.h>
#include <poll.h>

#include "access.hpp"
#include "pg/reply_waiter.hpp"
#include "pg/server_error.hpp"
#include "values/bounds.hpp"

namespace unknot::pg {
namespace {

using detail::Statement;

constexpr std::chrono::seconds greeting_limit{30};
constexpr std::size_t max_parameters = 65'535;

constexpr std::string_view identify_backend_sql =
    "SELECT pid, backend_start FROM pg_catalog.pg_stat_get_activity(pg_catalog.pg_backend_pid())";

bool is_copy(ExecStatusType status) {
  return status == PGRES_COPY_IN || status == PGRES_COPY_OUT || status == PGRES_COPY_BOTH;
}

UsageError copy_refusal(std::source_location where) {
  return UsageError{{.message = "COPY from or to the client is not supported",
                     .hint = "Bind arrays and use INSERT ... SELECT * FROM unnest($1, $2).",
                     .where = where}};
}

std::vector<unsigned> parameter_types(const pg_result* description) {
  std::vector<unsigned> types;
  types.reserve(static_cast<std::size_t>(PQnparams(description)));
  for (int index = 0; index < PQnparams(description); ++index) {
    types.push_back(PQparamtype(description, index));
  }
  return types;
}

/// The errors that DDL or DEALLOCATE can cause in a statement that was prepared before them.
bool may_be_stale(std::string_view sqlstate) {
  const bool misfit = sqlstate.starts_with("42") && sqlstate != "42501";  // not: no privilege
  return misfit || sqlstate == "0A000" || sqlstate == "26000";
}

}  // namespace

void validate(const Statement& statement) {
  detail::require_no_nul("the statement", statement.text, statement.where);
  detail::require_count("the number of parameters", statement.parameters.size(), 0, max_parameters,
                        statement.where);
  for (const detail::Parameter& parameter : statement.parameters) {
    if (parameter.text) {
      detail::require_no_nul("a parameter", *parameter.text, statement.where);
    }
  }
}

void add_commit(std::vector<Statement>& statements, std::source_location where) {
  // The warning is the only sign that the wait for a standby was cancelled.
  statements.push_back({.text = "SET LOCAL client_min_messages = warning", .where = where});
  statements.push_back({.text = "COMMIT", .where = where});
}

std::string_view command_tag(const Result& result) {
  return PQcmdStatus(detail::Access::handle(result));
}

Session::Session(const std::string& conninfo, std::source_location where)
    : connection_(connect(conninfo, where)) {
  PQsetNoticeReceiver(connection_.get(), &Session::receive_notice, this);
  PQsetnonblocking(connection_.get(), 1);

  std::vector<Statement> greeting;
  const char* date_style = PQparameterStatus(connection_.get(), "DateStyle");
  if (date_style != nullptr && !std::string_view{date_style}.starts_with("ISO")) {
    greeting.push_back({.text = "SET DateStyle = ISO", .where = where});
  }
  greeting.push_back({.text = std::string{identify_backend_sql}, .where = where});

  const Result identity = run(greeting, {.deadline = Clock::now() + greeting_limit}).back();
  const auto [pid, started] = identity.row().as<int, std::optional<Timestamp>>();
  // A pooler announces a pid of its own invention.
  if (pid == PQbackendPID(connection_.get())) {
    backend_ = Backend{.pid = pid, .started = started.value_or(Timestamp{})};
  }
}

Session::Session(pg_conn* borrowed) : connection_(borrow_connection(borrowed)), borrowed_(true) {}

Session::~Session() {
  if (borrowed_) {
    std::ignore = connection_.release();  // its owner may have closed it already
  }
}

std::vector<Result> Session::run(std::span<const Statement> statements, const RunOptions& options) {
  if (statements.empty()) {
    return {};
  }
  const std::source_location where = statements.back().where;
  require_open(where);
  for (const Statement& statement : statements) {
    validate(statement);
  }
  const bool prepare = options.prepare && backend_.has_value();
  if (prepare && statements_.wants_reset() && !in_transaction()) {
    reset_statement_cache(options, where);
  }

  commit_unreplicated_ = false;
  std::vector<Request> requests;
  requests.reserve(statements.size());
  PQenterPipelineMode(connection_.get());
  for (const Statement& statement : statements) {
    requests.push_back({.statement = &statement,
                        .use = prepare ? statements_.use(statement) : StatementCache::Use{}});
    send(requests.back());
  }
  if (PQpipelineSync(connection_.get()) == 0) {
    close_as_lost(where);
  }

  ReplyWaiter waiter{connection_.get(), options.deadline, options.stop};
  std::optional<Failure> failure;
  std::vector<Result> results = receive(requests, waiter, failure);
  PQexitPipelineMode(connection_.get());
  require_fresh_types(requests);  // first, since stale types may be what caused the failure
  if (failure) {
    throw_failure(*failure, requests, waiter.is_stopped());
  }
  return results;
}

Result Session::run_one(const Statement& statement, const RunOptions& options) {
  return std::move(run({&statement, 1}, options).front());
}

void Session::run_script(Sql script) {
  require_open(script.where);
  detail::require_no_nul("the script", script.text, script.where);
  if (PQsendQuery(connection_.get(), std::string{script.text}.c_str()) == 0) {
    close_as_lost(script.where);
  }
  commit_unreplicated_ = false;
  ReplyWaiter waiter{connection_.get(), no_deadline, {}};
  Reply failure;
  while (const Reply reply = next_reply(waiter, script.where)) {
    if (PQresultStatus(reply.get()) == PGRES_FATAL_ERROR) {
      failure = reply;
    }
  }
  if (failure) {
    throw_server_error(failure.get(), script.where);
  }
}

void Session::roll_back(Deadline deadline) noexcept {
  try {
    if (in_transaction()) {
      run_one({.text = "ROLLBACK"}, {.deadline = deadline});
    }
  } catch (const std::exception&) {
    connection_.reset();
  }
}

void Session::require_replicated(std::source_location where) const {
  if (commit_unreplicated_) {
    throw UnreplicatedCommit{
        {.message = "the primary committed, but the wait for its synchronous standby was cancelled",
         .hint = "A failover could still lose this transaction. Check the standby.",
         .where = where}};
  }
}

bool Session::check_alive() {
  while (is_open()) {
    pollfd socket{.fd = PQsocket(connection_.get()), .events = POLLIN, .revents = 0};
    if (poll(&socket, 1, 0) <= 0) {
      return true;
    }
    const bool read = PQconsumeInput(connection_.get()) != 0;
    PQisBusy(connection_.get());  // parses what was read, which may be a farewell
    if (!read || farewell_) {
      connection_.reset();
    }
  }
  return false;
}

int Session::socket() const {
  return PQsocket(connection_.get());
}

bool Session::in_transaction() const {
  return is_open() && PQtransactionStatus(connection_.get()) != PQTRANS_IDLE;
}

void Session::require_open(std::source_location where) const {
  if (!is_open()) {
    Error::Fields fields = farewell_.value_or(Error::Fields{.message = "the connection is closed"});
    fields.where = where;
    throw ConnectionLost{std::move(fields)};
  }
}

void Session::reset_statement_cache(const RunOptions& options, std::source_location where) {
  run_one({.text = "DEALLOCATE ALL", .where = where},
          {.deadline = options.deadline, .stop = options.stop});
  statements_.clear();
}

void Session::send(const Request& request) {
  const Statement& statement = *request.statement;
  const int count = static_cast<int>(statement.parameters.size());
  std::vector<Oid> types;
  std::vector<const char*> values;
  for (const detail::Parameter& parameter : statement.parameters) {
    types.push_back(parameter.type_oid);
    values.push_back(parameter.text ? parameter.text->c_str() : nullptr);
  }

  pg_conn* connection = connection_.get();
  const char* name = request.use.name.c_str();
  const char* text = statement.text.c_str();
  const char* parsed_as = request.use.is_new ? name : "";
  if (request.is_parsed() && PQsendPrepare(connection, parsed_as, text, count, types.data()) == 0) {
    close_as_lost(statement.where);
  }
  if (request.use.checks_types && PQsendDescribePrepared(connection, parsed_as) == 0) {
    close_as_lost(statement.where);
  }
  const int sent =
      request.use.name.empty()
          ? PQsendQueryParams(connection, text, count, types.data(), values.data(), {}, {}, 0)
          : PQsendQueryPrepared(connection, name, count, values.data(), {}, {}, 0);
  if (sent == 0) {
    close_as_lost(statement.where);
  }
}

std::vector<Result> Session::receive(std::span<Request> requests, ReplyWaiter& waiter,
                                     std::optional<Failure>& failure) {
  const auto note_failure = [&](const Reply& reply, const Request& request) {
    if (!failure && PQresultStatus(reply.get()) == PGRES_FATAL_ERROR) {
      failure = Failure{.report = reply, .request = &request};
    }
  };
  // libpq ends each command's replies with a null.
  const auto reply_to = [&](const Request& request) {
    Reply reply = next_reply(waiter, request.statement->where);
    note_failure(reply, request);
    next_reply(waiter, request.statement->where);
    return reply;
  };

  std::vector<Result> results;
  results.reserve(requests.size());
  for (Request& request : requests) {
    if (request.is_parsed()) {
      request.prepared = PQresultStatus(reply_to(request).get()) == PGRES_COMMAND_OK;
    }
    if (request.use.checks_types) {
      const Reply described = reply_to(request);
      request.has_stale_types =
          !failure && !statements_.keeps_types(request.use.name, parameter_types(described.get()));
    }
    results.push_back(detail::Access::result(reply_to(request), request.statement->where));
  }

  const Request& last = requests.back();
  const bool committed = !failure && command_tag(results.back()) == "COMMIT";
  // The tag decides. A cancel or a termination can still land after it, and undoes nothing.
  try {
    const Reply late_error = read_to_sync(waiter, last.statement->where);
    if (late_error && !committed) {
      note_failure(late_error, last);
    }
  } catch (const Error&) {
    if (!committed) {
      throw;
    }
  }
  return results;
}

/// Returns the first error. Without BEGIN the commit happens here, so a deferred check can fail.
Session::Reply Session::read_to_sync(ReplyWaiter& waiter, std::source_location where) {
  Reply error;
  for (int nulls = 0; nulls < 2;) {
    const Reply reply = next_reply(waiter, where);
    if (!reply) {
      ++nulls;
    } else if (PQresultStatus(reply.get()) == PGRES_PIPELINE_SYNC) {
      return error;
    } else if (!error && PQresultStatus(reply.get()) == PGRES_FATAL_ERROR) {
      error = reply;
    }
  }
  close_as_lost(where);
}

Session::Reply Session::next_reply(ReplyWaiter& waiter, std::source_location where) {
  const ReplyWaiter::Status status = waiter.wait();
  cancelled_ = cancelled_ || waiter.cancelled();
  if (status == ReplyWaiter::Status::lost) {
    close_as_lost(where);
  }
  if (status == ReplyWaiter::Status::gave_up) {
    connection_.reset();
    throw_interruption(waiter.is_stopped(), "with no answer from the server", {.where = where});
  }

  pg_result* received = PQgetResult(connection_.get());
  if (received == nullptr) {
    return nullptr;
  }
  Reply reply{received, &PQclear};
  if (is_copy(PQresultStatus(received))) {
    connection_.reset();
    throw copy_refusal(where);
  }
  if (PQresultStatus(received) == PGRES_FATAL_ERROR && ends_connection(received)) {
    farewell_ = error_fields(received, where);
    close_as_lost(where);
  }
  return reply;
}

void Session::require_fresh_types(std::span<const Request> requests) {
  const auto stale = std::ranges::find_if(requests, &Request::has_stale_types);
  if (stale != requests.end()) {
    catalog().clear();
    statements_.request_reset();
    throw StalePreparation{{.message = "a parameter's type has changed since it was prepared",
                            .where = stale->statement->where}};
  }
}

void Session::throw_failure(const Failure& failure, std::span<const Request> requests,
                            bool is_stopped) {
  for (const Request& request : requests) {
    if (request.use.is_new && !request.prepared) {
      statements_.forget(*request.statement);
    }
  }
  const Request& culprit = *failure.request;
  Error::Fields fields = error_fields(failure.report.get(), culprit.statement->where);

  if (cancelled_ && fields.sqlstate == "57014") {
    throw_interruption(is_stopped, "while a statement was running", std::move(fields));
  }
  if (may_be_stale(fields.sqlstate)) {
    catalog().clear();
    if (!culprit.use.name.empty() && !culprit.use.is_new) {
      statements_.request_reset();
      throw StalePreparation{std::move(fields)};
    }
  }
  if (fields.sqlstate.starts_with("22")) {
    // Bad data, or a column that changed type after a parameter's type was inferred from it.
    statements_.forget(*culprit.statement);
    catalog().clear();
  }
  throw_server_error(failure.report.get(), culprit.statement->where);
}

void Session::close_as_lost(std::source_location where) {
  if (!farewell_) {
    farewell_ = Error::Fields{.message = "the connection to the server was lost",
                              .detail = last_message(connection_.get())};
  }
  connection_.reset();
  Error::Fields fields = *farewell_;
  fields.where = where;
  throw ConnectionLost{std::move(fields)};
}

void Session::receive_notice(void* session, const pg_result* notice) {
  Session& self = *static_cast<Session*>(session);
  if (warns_of_unreplicated_commit(notice)) {
    self.commit_unreplicated_ = true;
  }
  // An error that arrives between requests is delivered as a notice.
  if (ends_connection(notice) && PQresultErrorField(notice, PG_DIAG_SQLSTATE) != nullptr) {
    self.farewell_ = error_fields(notice, {});
  }
}

}  // namespace unknot::pg
