// Self-contained pages: no script, and nothing fetched.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/deadlock.hpp"
#include "model/finding.hpp"

namespace unknot::tool {

/// Text, made safe inside an element or a quoted attribute.
std::string html_text(std::string_view text);
/// `tag` may carry attributes.
std::string html_element(std::string_view tag, std::string_view text);
/// A heading and a list of texts, or nothing if there are none.
std::string html_list(std::string_view heading, const std::vector<std::string>& items);

std::string badge_of(Confidence confidence);
/// Its place, and the lines around it.
std::string excerpt_as_html(const CodeLine& code);
std::string timeline_as_html(const DeadlockCase& found);
/// Why it happens, and how to fix it.
std::string advice_as_html(const DeadlockCase& found);
/// The cycle drawn, the timeline, the parties and the advice.
std::string deadlock_as_html(const DeadlockCase& found);
/// `body` is HTML.
std::string html_page(std::string_view title, std::string_view body);

}  // namespace unknot::tool
