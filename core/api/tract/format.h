#pragma once

// The formats that tract opens, and what it takes to add one. See docs/adding-a-format.md.

#include "core/model/format.h"

namespace tract {

/// In the order in which they are asked whether they recognise a file.
const std::vector<const Format*>& formats();

/// Puts a format of your own before the others. Call it before any model is opened. It must outlive every model.
void add_format(const Format& format);

/// Opens a file, or a folder that stands for one, in the first format that recognises it.
std::shared_ptr<const ModelFile> open_model_file(const std::string& path, const ReadOptions& options = {});
/// As if the bytes had been read from `path`.
std::shared_ptr<const ModelFile> open_model_bytes(FileBytes bytes, const std::string& path,
                                                  const ReadOptions& options = {});

/// The format in which a model of any format is written.
const Format& export_format();

}  // namespace tract
