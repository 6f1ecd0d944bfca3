#include "app/cli/render/json.h"
#include "tract/format.h"
#include "tract/text.h"

namespace tract::app {
namespace {

constexpr std::string_view kPageHead = R"(# Ops

These are the ops that tract runs, for each format. A model may hold others, as long as the outputs that are asked for do
not need them: `dump` marks each one that they do. An attribute value that tract does not implement is an error that
names it.

This page is the output of the last command.

```sh
tract list-ops
tract list-ops --format onnx
tract list-ops --markdown > ops.md
```
)";

std::string lower_case(std::string_view name) {
  std::string lower(name);
  for (char& letter : lower) letter = char(std::tolower(uint8_t(letter)));
  return lower;
}

// The format that tract writes comes first.
std::vector<const Format*> listed_formats(const std::optional<std::string>& wanted) {
  std::vector<const Format*> listed = formats();
  std::erase_if(listed, [](const Format* format) { return format->ops().empty(); });
  std::ranges::sort(listed, {}, [](const Format* format) { return std::pair(!format->can_write(), format->name()); });
  std::vector<std::string> names;
  for (const Format* format : listed) {
    if (names.emplace_back(lower_case(format->name())) == lower_case(wanted.value_or(""))) return {format};
  }
  if (wanted) fail<UsageError>("--format is one of {}, and not '{}'", join(names, ", "), *wanted);
  return listed;
}

std::string wrapped_words(const std::vector<std::string>& words) {
  constexpr size_t kWidth = 120;
  std::string text;
  for (const std::string& word : words) {
    if (!text.empty()) text += text.size() - text.rfind('\n') + word.size() > kWidth ? '\n' : ' ';
    text += word;
  }
  return text + "\n";
}

std::string manual_section(const Format& format) {
  const std::vector<SupportedOp> ops = format.ops();
  std::string limited, all;
  std::map<char, std::vector<std::string>> by_initial;
  for (const auto& [op, limits] : ops) {
    if (!limits.empty()) limited += fmt::format("| `{}` | {} |\n", op, limits);
    by_initial[op[0]].push_back(fmt::format("`{}`", op));
  }
  for (const auto& [initial, names] : by_initial) all += "\n" + wrapped_words(names);
  if (!limited.empty()) limited = "\nThese have limits:\n\n| Op | Limit |\n|---|---|\n" + limited;
  return fmt::format("\n## {}\n{}\nAll {}:\n{}", format.name(), limited, ops.size(), all);
}

void add_ops(const Format& format, Json& object) {
  for (const auto& [op, limits] : format.ops()) object["ops"].push_back(op);
  for (const auto& [op, limits] : format.ops()) {
    if (!limits.empty()) object["limits"][std::string(op)] = limits;
  }
}

struct OpList : Report {
  OpList(std::vector<const Format*> listed, bool as_page) : listed(std::move(listed)), as_page(as_page) {}

  std::string text(const Style& style) const override {
    std::string text(as_page ? kPageHead : "");
    for (const Format* format : listed) {
      if (as_page) {
        text += manual_section(*format);
        continue;
      }
      if (listed.size() > 1)
        text += (text.empty() ? "" : "\n") + style.paint(Ink::Bold, fmt::format("{}:", format->name())) + "\n";
      for (const auto& [op, limits] : format->ops())
        text += std::string(op) + (limits.empty() ? "" : "  " + style.paint(Ink::Dim, limits)) + "\n";
    }
    return text;
  }

  // `ops` and `limits` are those of the first format.
  void json(Json& document) const override {
    add_ops(*listed.front(), document);
    for (const Format* format : listed) add_ops(*format, document["formats"][std::string(format->name())]);
  }

  std::vector<const Format*> listed;
  bool as_page;
};

class ListOps : public Command {
 public:
  About about() const override {
    return {"list-ops",
            {},
            "List the ops that tract runs, for each format",
            "tract list-ops\ntract list-ops --format onnx\ntract list-ops --json",
            false};
  }
  void declare(Flags& flags) override {
    flags.add("--format", "NAME", format_, "Only those of one format, such as tensorflow or onnx");
    flags.add("--markdown", as_page_, "As a page of the manual");
  }
  std::unique_ptr<Report> run(const Options& options) override {
    if (as_page_ && options.json) fail<UsageError>("--markdown and --json exclude each other");
    return std::make_unique<OpList>(listed_formats(format_), as_page_);
  }

 private:
  std::optional<std::string> format_;
  bool as_page_ = false;
};

}  // namespace

std::unique_ptr<Command> make_list_ops() { return std::make_unique<ListOps>(); }

}  // namespace tract::app
