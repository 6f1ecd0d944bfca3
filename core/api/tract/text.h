#pragma once

// Text as tract's own messages show it, its logs, and files written whole or not at all.

#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/limits.h"
#include "core/base/log.h"
#include "core/base/open_file.h"
#include "core/base/parse.h"
#include "core/base/printable.h"
#include "core/base/subprocess.h"
#include "core/base/text.h"
#include "core/base/utf8.h"
