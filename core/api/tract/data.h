#pragma once

// Running a model on a folder, a table or lines of text: `DataSet` reads the samples, `DataSetRunner` runs them on all
// cores, and `ResultTable` and `ResultFolder` save the results.

#include "core/data/csv.h"
#include "core/data/data_set_runner.h"
#include "core/inspect/outputs/result_folder.h"
#include "core/inspect/outputs/result_table.h"
#include "tract/tract.h"
