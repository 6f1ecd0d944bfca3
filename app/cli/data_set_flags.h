#pragma once

#include "app/cli/flags.h"
#include "app/cli/overwriting.h"
#include "tract/data.h"

namespace tract::app {

/// Those that name the samples. A command that shards or batches them declares that too.
void declare_flags(Flags& flags, DataSetOptions& data);
void declare_shard_flag(Flags& flags, DataSetOptions& data);
void declare_batch_flag(Flags& flags, DataSetOptions& data);

/// The table and the files of lines.
Paths read_paths(const DataSetOptions& data);

}  // namespace tract::app
