#include "app/cli/render/json.h"
#include "tract/format.h"

namespace tract::app {
namespace {

constexpr std::string_view kPageHead = R"(# Ops

tract runs these {} TensorFlow ops. A model may hold others, as long as the outputs that are asked for do not need
them: `dump` marks each one that they do. An attribute value that tract does not implement is an error that names it.

This page is the output of the second command.

```sh
tract list-ops
tract list-ops --markdown > ops.md
```

## Ops with limits

| Op | Limit |
|---|---|
)";

std::vector<SupportedOp> all_ops() {
  std::vector<SupportedOp> ops;
  for (const Format* format : formats()) std::ranges::copy(format->ops(), std::back_inserter(ops));
  return ops;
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

std::string manual_page() {
  std::string page = fmt::format(kPageHead, all_ops().size());
  std::map<char, std::vector<std::string>> by_initial;
  for (const auto& [op, limits] : all_ops()) {
    if (!limits.empty()) page += fmt::format("| `{}` | {} |\n", op, limits);
    by_initial[op[0]].push_back(fmt::format("`{}`", op));
  }
  page += "\n## All ops\n";
  for (const auto& [initial, ops] : by_initial) page += "\n" + wrapped_words(ops);
  return page;
}

struct OpList : Report {
  explicit OpList(bool as_page) : as_page(as_page) {}

  std::string text(const Style& style) const override {
    if (as_page) return manual_page();
    std::string text;
    for (const auto& [op, limits] : all_ops()) {
      text += std::string(op) + (limits.empty() ? "" : "  " + style.paint(Ink::Dim, limits)) + "\n";
    }
    return text;
  }

  void json(Json& document) const override {
    for (const auto& [op, limits] : all_ops()) document["ops"].push_back(op);
    for (const auto& [op, limits] : all_ops()) {
      if (!limits.empty()) document["limits"][std::string(op)] = limits;
    }
  }

  bool as_page;
};

class ListOps : public Command {
 public:
  About about() const override {
    return {"list-ops", {}, "List the TensorFlow ops that tract runs", "tract list-ops\ntract list-ops --json", false};
  }
  void declare(Flags& flags) override { flags.add("--markdown", as_page_, "As a page of the manual"); }
  std::unique_ptr<Report> run(const Options& options) override {
    if (as_page_ && options.json) fail<UsageError>("--markdown and --json exclude each other");
    return std::make_unique<OpList>(as_page_);
  }

 private:
  bool as_page_ = false;
};

}  // namespace

std::unique_ptr<Command> make_list_ops() { return std::make_unique<ListOps>(); }

}  // namespace tract::app
