#pragma once

// For a front end, such as the command line: text as tract's own messages show it (`printable`, `counted`, `suggest`),
// its log, files that are written whole or not at all, and child programs. A program that only runs models needs none.

#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/log.h"
#include "core/base/open_file.h"
#include "core/base/parse.h"
#include "core/base/printable.h"
#include "core/base/subprocess.h"
#include "core/base/text.h"
#include "core/base/utf8.h"
