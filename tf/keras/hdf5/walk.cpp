// All the calls of libhdf5.
#include <algorithm>
#include <array>

#include "core/base/checked.h"
#include "core/base/function_ref.h"
#include "core/base/limits.h"
#include "tf/keras/hdf5/isolated.h"
#include "tf/keras/hdf5/library.h"
#include "tf/keras/hdf5/records.h"

namespace tract::keras {
namespace {

/// Of groups inside one another. A nested model takes two.
constexpr int kMaxGroupDepth = 4 * kMaxNesting;
/// No object takes fewer bytes. More objects than that allows are one group that is linked over and over.
constexpr size_t kLeastObjectBytes = 16;
/// The most that deflate can shrink data, rounded up.
constexpr uint64_t kMaxCompression = 1100;

class Walker {
 public:
  Walker(std::string_view file, const Hdf5Request& request) : file_(file), request_(request) {}

  std::string walk() && {
    forbid_opening_files();
    const Id file = open_file();
    visit(own(h5_.H5Oopen(file, "/", H5P_DEFAULT)), 0);
    return std::move(out_.bytes);
  }

 private:
  class Id {
   public:
    Id(const Hdf5Library& h5, hid_t id) : h5_(h5), id_(id) {}
    Id(const Id&) = delete;
    ~Id() { h5_.H5Idec_ref(id_); }
    operator hid_t() const { return id_; }

   private:
    const Hdf5Library& h5_;
    hid_t id_;
  };

  struct Link {
    std::string name;
    H5L_type_t type;
  };

  template <class T>
  T checked(T result) const {
    if (result < 0) refuse_damaged_hdf5(path_.empty() ? "" : fmt::format(", at '{}'", path_));
    return result;
  }
  Id own(hid_t id) const { return {h5_, checked(id)}; }

  [[noreturn]] void refuse_outside(std::string_view how) const {
    fail_with_hint(fmt::format("'{}' {}, and a model may not make tract read another file", path_, how),
                   "save the model again with Keras, which puts everything into one file");
  }

  // The library is handed the bytes as if it had allocated and copied them.
  Id open_file() const {
    H5FD_file_image_callbacks_t in_place{};
    in_place.image_malloc = [](size_t, H5FD_file_image_op_t, void* bytes) { return bytes; };
    in_place.image_memcpy = [](void* to, const void*, size_t, H5FD_file_image_op_t, void*) { return to; };
    in_place.image_realloc = [](void*, size_t, H5FD_file_image_op_t, void*) -> void* { return nullptr; };
    in_place.image_free = [](void*, H5FD_file_image_op_t, void*) { return 0; };
    in_place.udata_copy = [](void* bytes) { return bytes; };
    in_place.udata_free = [](void*) { return 0; };
    in_place.udata = const_cast<char*>(file_.data());
    const Id access = own(h5_.H5Pcreate(*h5_.H5P_CLS_FILE_ACCESS_ID_g));
    checked(h5_.H5Pset_fapl_core(access, 1, false));
    checked(h5_.H5Pset_file_image_callbacks(access, &in_place));
    checked(h5_.H5Pset_file_image(access, in_place.udata, file_.size()));
    constexpr unsigned kReadOnly = 0;  // its macro calls the library
    return own(h5_.H5Fopen("/dev/null/image", kReadOnly, access));
  }

  void visit(hid_t object, int depth) {
    if (depth > kMaxGroupDepth || ++objects_ > file_.size() / kLeastObjectBytes)
      refuse_damaged_hdf5(": its groups are nested too deeply, or contain each other");
    out_.start(Record::Object);
    out_.text(path_);
    const H5I_type_t kind = h5_.H5Iget_type(object);
    if (kind == H5I_DATASET) write_dataset(object);
    if (kind != H5I_GROUP) return;
    if (request_.wants_attributes) write_attributes(object);
    const size_t own_length = path_.size();
    for (const auto& [name, type] : links_of(object)) {
      path_ += depth == 0 ? name : "/" + name;
      if (type == H5L_TYPE_SOFT) refuse_outside("is a soft link");
      if (type != H5L_TYPE_HARD) refuse_outside("is an external link");
      if (depth > 0 || !std::ranges::count(request_.skipped, name))
        visit(own(h5_.H5Oopen(object, name.c_str(), H5P_DEFAULT)), depth + 1);
      path_.resize(own_length);
    }
  }

  std::vector<Link> links_of(hid_t group) const {
    std::vector<Link> links;
    const auto add = [](hid_t, const char* name, const H5L_info_t* link, void* list) {
      static_cast<std::vector<Link>*>(list)->push_back({name, link->type});
      return 0;
    };
    checked(h5_.H5Literate(group, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, add, &links));
    // Such a name would be followed as a path, through links that were never looked at.
    if (std::ranges::any_of(links, [](const Link& link) { return link.name.find('/') != std::string::npos; }))
      refuse_damaged_hdf5(": a name holds a slash");
    return links;
  }

  void write_attributes(hid_t group) {
    std::vector<std::string> names;
    const auto add = [](hid_t, const char* name, const H5A_info_t*, void* list) {
      static_cast<std::vector<std::string>*>(list)->emplace_back(name);
      return 0;
    };
    checked(h5_.H5Aiterate2(group, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, add, &names));
    for (const std::string& name : names) {
      const Id attribute = own(h5_.H5Aopen(group, name.c_str(), H5P_DEFAULT)), type = own(h5_.H5Aget_type(attribute));
      if (h5_.H5Tget_class(type) != H5T_STRING) continue;
      const int64_t count = checked(h5_.H5Sget_simple_extent_npoints(own(h5_.H5Aget_space(attribute))));
      require_stored(count, type, file_.size());
      out_.start(Record::Attribute);
      out_.text(name);
      out_.number(count);
      write_texts(type, count, [&](void* buffer) { return h5_.H5Aread(attribute, type, buffer); });
    }
  }

  void write_texts(hid_t type, size_t count, FunctionRef<herr_t(void* buffer)> read) {
    if (count == 0) return;
    if (h5_.H5Tis_variable_str(type) > 0) {
      // The library allocates these, and the end of the process frees them.
      std::vector<const char*> texts(count);
      checked(read(static_cast<void*>(texts.data())));
      for (const char* text : texts) out_.text(text ? text : "");
      return;
    }
    const size_t width = h5_.H5Tget_size(type);
    std::string padded(count * width, '\0');
    checked(read(padded.data()));
    for (size_t i = 0; i < count; ++i) out_.text({&padded[i * width], strnlen(&padded[i * width], width)});
  }

  void require_stored(int64_t count, hid_t type, uint64_t most_bytes) const {
    const auto bytes = uint64_t(checked_mul(count, int64_t(h5_.H5Tget_size(type))));
    if (bytes > std::min<uint64_t>(most_bytes, kMaxModelFileBytes))
      refuse_damaged_hdf5(fmt::format(": '{}' claims more elements than it stores", path_));
  }

  // Gives whether the dataset is compressed.
  bool require_self_contained(hid_t creation) const {
    if (checked(h5_.H5Pget_layout(creation)) == H5D_VIRTUAL) refuse_outside("is a virtual dataset");
    if (checked(h5_.H5Pget_external_count(creation)) > 0) refuse_outside("has external storage");
    const int filters = checked(h5_.H5Pget_nfilters(creation));
    for (int i = 0; i < filters; ++i) {
      const H5Z_filter_t filter = h5_.H5Pget_filter2(creation, i, nullptr, nullptr, nullptr, 0, nullptr, nullptr);
      if (filter == H5Z_FILTER_DEFLATE || filter == H5Z_FILTER_SHUFFLE || filter == H5Z_FILTER_FLETCHER32) continue;
      fail_with_hint(fmt::format("'{}' needs HDF5's filter {}, and tract loads no plug-ins", path_, filter),
                     "store it without compression or with gzip, as by 'h5repack -f NONE'");
    }
    return filters > 0;
  }

  std::optional<Type> element_type(hid_t type) const {
    const H5T_class_t kind = h5_.H5Tget_class(type);
    const size_t bits = 8 * h5_.H5Tget_size(type);
    if (kind == H5T_STRING) return Type::String;
    if (kind == H5T_OPAQUE && bits == 16) return Type::BF16;  // as Keras stores it
    if (kind == H5T_FLOAT) return parse_type(fmt::format("f{}", bits));
    if (kind != H5T_INTEGER) return std::nullopt;
    return parse_type(fmt::format("{}{}", h5_.H5Tget_sign(type) == H5T_SGN_NONE ? 'u' : 'i', bits));
  }

  void write_dataset(hid_t dataset) {
    const bool is_compressed = require_self_contained(own(h5_.H5Dget_create_plist(dataset)));
    const Id stored = own(h5_.H5Dget_type(dataset)), space = own(h5_.H5Dget_space(dataset));
    const std::optional<Type> type = element_type(stored);
    std::array<hsize_t, H5S_MAX_RANK> dims{};
    const int rank = checked(h5_.H5Sget_simple_extent_dims(space, dims.data(), nullptr));
    const int64_t count = volume(Shape(dims.begin(), dims.begin() + rank));
    if (!type || rank > kMaxRank || count != h5_.H5Sget_simple_extent_npoints(space)) return;
    const uint64_t held = std::min<uint64_t>(h5_.H5Dget_storage_size(dataset), file_.size());
    require_stored(count, stored, is_compressed ? held * kMaxCompression : held);

    const bool is_swapped = h5_.H5Tget_order(stored) == H5T_ORDER_BE;
    const haddr_t offset = type == Type::String || is_swapped || count == 0 ? HADDR_UNDEF : h5_.H5Dget_offset(dataset);
    out_.start(offset == HADDR_UNDEF ? Record::Decoded : Record::InFile);
    out_.number(uint64_t(*type));
    out_.number(rank);
    for (int axis = 0; axis < rank; ++axis) out_.number(dims[axis]);
    if (offset != HADDR_UNDEF) return out_.number(offset);

    const Id wanted = own(h5_.H5Tcopy(stored));
    if (is_swapped) checked(h5_.H5Tset_order(wanted, H5T_ORDER_LE));
    const auto read = [&](void* buffer) { return h5_.H5Dread(dataset, wanted, H5S_ALL, H5S_ALL, H5P_DEFAULT, buffer); };
    if (type == Type::String) return write_texts(stored, count, read);
    std::string elements(count * size_of(*type), '\0');
    if (count > 0) checked(read(elements.data()));
    out_.text(elements);
  }

  const Hdf5Library h5_;
  std::string_view file_;
  const Hdf5Request& request_;
  std::string path_;
  size_t objects_ = 0;
  RecordWriter out_;
};

}  // namespace

std::string hdf5_records(std::string_view file, const Hdf5Request& request) { return Walker(file, request).walk(); }

}  // namespace tract::keras
