#include "core/inspect/row_times.h"

#include "core/inspect/cost.h"

namespace tract {

using Row = Listing::Row;

std::map<const Row*, double> seconds_by_row(const Listing& all, const Profile& profile) {
  std::map<const Row*, double> seconds;
  std::map<std::string_view, std::pair<double, const Row*>> by_name;
  for_each_row(all, [&](const Listing& listing, const Row& row) {
    if (row.role == Listing::Role::Operation)
      by_name[row.name] = {magnitude(cost_of(listing, row).multiply_adds), &row};
  });
  for (const Profile::Step& step : profile.steps) {
    std::pair<double, const Row*> owner = {-1, nullptr};
    const auto consider = [&](const std::string& name) {
      if (const auto found = by_name.find(name); found != by_name.end() && found->second.first > owner.first)
        owner = found->second;
    };
    consider(step.name);
    for (const auto& origin : step.origins) consider(origin->name);
    if (owner.second) seconds[owner.second] += step.seconds;
  }
  return seconds;
}

}  // namespace tract
