#include "values/secrets.hpp"

#include <algorithm>
#include <cctype>
#include <string_view>

namespace unknot::detail {
namespace {

/// Part of a text. Empty if there is no secret.
using Secret = std::string_view;

Secret quoted_secret(std::string_view text, bool has_escapes) {
  std::size_t end = 0;
  while (end < text.size() && (text[end] != '\'' || text.substr(end).starts_with("''"))) {
    end += text[end] == '\'' || (has_escapes && text[end] == '\\') ? 2U : 1U;
  }
  return text.substr(0, end);
}

/// `text` follows the word "password".
Secret secret_after_keyword(std::string_view text) {
  if (text.starts_with('=') && text.size() > 1 && text[1] != '$' && text[1] != '\'') {
    return text.substr(1, text.find_first_of(" '&\n", 1) - 1);
  }
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n=\""), text.size()));
  if (text.starts_with("''")) {  // a quoted value, inside a literal
    return text.substr(2, text.find('\'', 2) - 2);
  }
  if (text.starts_with('\'') || text.starts_with("e'")) {
    return quoted_secret(text.substr(text.find('\'') + 1), text.starts_with('e'));
  }
  return text.starts_with("$$") ? text.substr(2, text.find("$$", 2) - 2) : Secret{};
}

/// `text` follows "://".
Secret secret_in_uri(std::string_view text) {
  const std::string_view login = text.substr(0, text.find_first_of("@/ '"));
  const std::size_t colon = login.find(':');
  const bool has_password = colon != std::string_view::npos && text.substr(login.size(), 1) == "@";
  return has_password ? login.substr(colon + 1) : Secret{};
}

std::string hidden_after(const std::string& sql, std::string_view marker,
                         Secret (*secret_in)(std::string_view)) {
  std::string lower = sql;
  std::ranges::transform(lower, lower.begin(),
                         [](unsigned char byte) { return static_cast<char>(std::tolower(byte)); });
  std::string shown;
  std::size_t copied = 0;
  for (std::size_t at = lower.find(marker); at != std::string::npos;
       at = lower.find(marker, std::max(at + 1, copied))) {
    const Secret secret = secret_in(std::string_view{lower}.substr(at + marker.size()));
    if (!secret.empty()) {
      const auto start = static_cast<std::size_t>(secret.data() - lower.data());
      shown += sql.substr(copied, start - copied) + "***";
      copied = start + secret.size();
    }
  }
  return shown + sql.substr(copied);
}

}  // namespace

std::string with_passwords_hidden(const std::string& sql) {
  return hidden_after(hidden_after(sql, "password", secret_after_keyword), "://", secret_in_uri);
}

}  // namespace unknot::detail
