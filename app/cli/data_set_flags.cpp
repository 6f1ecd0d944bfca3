#include "app/cli/data_set_flags.h"

namespace tract::app {

void declare_flags(Flags& flags, DataSetOptions& data) {
  flags.group("Data sets (also a folder, given to --input-from-npz or -i NAME:@)");
  flags.add("--input-from-table", "FILE", data.table,
            "CSV, TSV or JSON Lines: a sample for each row. Columns feed the inputs that they name");
  const auto add_lines = [&data](auto words) {
    const size_t equals = words[0].find('=');
    data.lines.push_back({equals == std::string::npos ? "" : words[0].substr(0, equals), words[0].substr(equals + 1)});
  };
  flags.add_custom("--input-from-lines", "NAME=FILE", "A string for each line; repeatable", add_lines).is_repeatable =
      true;
  const auto add_columns = [&data](auto words) {
    const size_t equals = words[0].find('=');
    if (equals == std::string::npos) fail<UsageError>("'{}' is not of the form NAME=A,B", words[0]);
    data.columns.push_back({words[0].substr(0, equals), split(words[0].substr(equals + 1), ',')});
  };
  flags.add_custom("--columns", "NAME=A,B", "Feed an input from these columns of the table; repeatable", add_columns)
      .is_repeatable = true;
  flags.add("--decimal-comma", data.has_decimal_comma, "The table writes 1.5 as 1,5. Default: its first rows tell");
}

void declare_shard_flag(Flags& flags, DataSetOptions& data) {
  flags.add_custom("--shard", "I/N", "Take part I of N of the samples",
                   [&data](auto words) { data.shard = Shard::parse(words[0]); });
}

void declare_batch_flag(Flags& flags, DataSetOptions& data) {
  flags.add("--batch", "N", data.batch, "Put N samples in one run", 1);
}

Paths read_paths(const DataSetOptions& data) {
  Paths paths = {data.table};
  for (const DataSetOptions::Lines& lines : data.lines) paths.emplace_back(lines.path);
  for (std::optional<std::string>& path : paths) {
    if (path == "-") path = "/dev/stdin";
  }
  return paths;
}

}  // namespace tract::app
