#pragma once

#include "core/inspect/listing.h"
#include "core/model/node_names.h"
#include "core/runtime/profiler.h"

namespace tract {

/// A graph folded by its name scopes. Each part has the totals of all that lies in it.
struct Outline {
  enum class Kind {
    Input,
    Node,
    /// Also a loop or a branch, and each of its bodies. Scopes that hold nothing but the next count as one.
    Scope,
    /// Nodes in a row that have neither weights nor multiply-adds.
    Run,
  };

  Kind kind = Kind::Scope;
  /// Within its parent. Empty for the whole graph.
  std::string label;
  /// The whole name of the node or the scope, as the file has it.
  std::string name;
  /// Of the last of its repeats, or of the last node of a run.
  std::string last_label;
  /// How many like scopes in a row it stands for. The figures are those of them all.
  int64_t repeats = 1;
  /// What its last node gives, and that shape at the assumed sizes.
  std::optional<Fact> result;
  std::optional<Dims> shape;
  bool is_output = false, has_fault = false;

  int64_t nodes = 0;
  /// A weight counts once in each part that reads it.
  int64_t parameters = 0, parameter_bytes = 0;
  /// At the assumed sizes. Where they are not all known, it is the sum of those that are.
  double multiply_adds = 0;
  bool is_work_known = true;
  double seconds = 0;
  /// The ops that say most about it, costliest first, and how often one repeat has each.
  std::vector<std::pair<std::string, int64_t>> ops;

  /// In the order in which they finish. Constants, shape arithmetic and nodes that only pass a value on are left out.
  std::vector<Outline> parts;

  /// Of the parts, at all levels.
  size_t line_count() const;
};

struct OutlineOptions {
  /// The levels of parts.
  int64_t depth = 1;
  /// Whether like scopes in a row become one part, and so do runs of light nodes.
  bool merges = true;
  Bindings sizes;
  /// Scopes that they leave out are no levels.
  std::shared_ptr<const ShortNames> names = std::make_shared<const ShortNames>();
};

/// Of the rows that `filter` accepts, or of all if it is null.
Outline outline_of(const Listing& listing, const OutlineOptions& options,
                   const std::function<bool(const Listing::Row&)>& filter = {},
                   const std::map<const Listing::Row*, double>& seconds = {});

/// Of a profile's steps, with the slowest parts first.
Outline outline_of(const Profile& profile, const OutlineOptions& options);

}  // namespace tract
