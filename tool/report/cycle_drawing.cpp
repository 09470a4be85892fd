#include "report/cycle_drawing.hpp"

#include <fmt/core.h>

#include "report/html.hpp"
#include "report/terminal.hpp"
#include "words/wording.hpp"

namespace unknot::tool {
namespace {

// The parties stand in a column, and the last one's arrow climbs back on the left.
constexpr std::size_t drawing_width = 860;
constexpr std::size_t box_left = 90;
constexpr std::size_t box_width = 680;
constexpr std::size_t box_height = 56;
constexpr std::size_t party_height = 120;
constexpr std::size_t arrow_left = box_left + 40;
constexpr std::size_t longest_label = 84;

std::string svg_text(std::size_t x, std::size_t y, std::string_view text, bool is_bold = false) {
  return html_element(
      fmt::format(R"(text x="{}" y="{}" font-weight="{}")", x, y, is_bold ? "bold" : "normal"),
      shortened(text, longest_label));
}

std::string caption_of(const DeadlockCase& found, const DeadlockParty& party) {
  if (found.only_waits && party.waits_for.step) {
    return shortened(on_one_line(found.timeline.at(*party.waits_for.step).sql), longest_label);
  }
  return party.holds ? "holds " + lock_in_words(*party.holds) : "";
}

}  // namespace

std::string dot_string(std::string_view text) {
  std::string escaped;
  for (const char byte : printable(text)) {
    if (byte == '"' || byte == '\\' || byte == '\n') {
      escaped += fmt::format("\\{}", byte == '\n' ? 'n' : byte);
    } else {
      escaped += byte == '&' ? "&amp;" : std::string{byte};
    }
  }
  return '"' + escaped + '"';
}

std::string cycle_as_svg(const DeadlockCase& found) {
  std::string svg = fmt::format(
      R"(<svg role="img" aria-label="{0}" width="{1}" height="{2}" viewBox="0 0 {1} {2}">)",
      html_text(headline(found)), drawing_width, (found.cycle.size() * party_height) + 4);
  for (std::size_t place = 0; place < found.cycle.size(); ++place) {
    const DeadlockParty& party = found.cycle[place];
    const std::size_t top = (place * party_height) + 2;
    const std::size_t next_top = top + party_height;
    svg += fmt::format(R"(<rect x="{}" y="{}" width="{}" height="{}" rx="8"/>)", box_left, top,
                       box_width, box_height);
    svg += svg_text(box_left + 14, top + 23, found.sessions.at(party.session).name, true);
    svg += svg_text(box_left + 14, top + 44, caption_of(found, party));
    svg += svg_text(arrow_left + 14, top + box_height + 34,
                    "waits for " + lock_in_words(party.waits_for));
    svg += fmt::format(R"(<path class="wait" d="M{} {})", arrow_left, top + box_height);
    if (place + 1 < found.cycle.size()) {
      svg += fmt::format(R"( V{}"/><path class="tip" d="M{} {} l-6 -11 h12z"/>)", next_top - 8,
                         arrow_left, next_top);
    } else {
      svg += fmt::format(R"( V{} H{} V30 H{}"/><path class="tip" d="M{} 30 l-11 -6 v12z"/>)",
                         next_top - 8, box_left - 50, box_left - 8, box_left);
    }
    svg += '\n';
  }
  return svg + "</svg>\n";
}

std::string cycles_as_dot(std::string_view title, const std::vector<TitledDeadlock>& cycles) {
  std::string dot = fmt::format(
      "digraph unknot {{\n  label={};\n  labelloc=t;\n  node [shape=box, style=rounded];\n",
      dot_string(title));
  for (std::size_t index = 0; index < cycles.size(); ++index) {
    const DeadlockCase& found = *cycles[index].found;
    dot += fmt::format("  subgraph cluster_{} {{\n    label={};\n", index,
                       dot_string(cycles[index].title));
    for (std::size_t place = 0; place < found.cycle.size(); ++place) {
      const DeadlockParty& party = found.cycle[place];
      dot += fmt::format(
          "    p{0}_{1} [label={2}];\n    p{0}_{1} -> p{0}_{3} [label={4}];\n", index, place,
          dot_string(found.sessions.at(party.session).name + '\n' + caption_of(found, party)),
          (place + 1) % found.cycle.size(),
          dot_string(" waits for\n " + lock_in_words(party.waits_for)));
    }
    dot += "  }\n";
  }
  return dot + "}\n";
}

}  // namespace unknot::tool
