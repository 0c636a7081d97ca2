#include "python_store.h"

#include "base/text.h"

namespace xprof_tools::python {

// A temporary file without a name, so that not even a killed process leaves it behind.
struct PythonStore::Copy {
  std::string url;
  Descriptor file;
  std::shared_ptr<InputBytes> bytes;
};

absl::StatusOr<std::vector<StoredFile>> PythonStore::List(const std::string& url) {
  return CallPython([&] {
    std::vector<StoredFile> files;
    for (const nb::handle file : store_.attr("list_files")(url)) {
      files.push_back({nb::cast<std::string>(file[0]), nb::cast<uint64_t>(file[1]),
                       nb::cast<int64_t>(file[2]), nb::cast<std::string>(file[3])});
    }
    const std::lock_guard lock(mutex_);
    latest_ = nullptr;  // It may be older than this listing.
    return files;
  });
}

absl::StatusOr<std::vector<std::string>> PythonStore::Heads(const std::vector<std::string>& urls,
                                                            size_t bytes) {
  return CallPython([&] {
    std::vector<std::string> heads;
    for (const nb::handle head : store_.attr("heads")(urls, bytes)) {
      heads.push_back(FromBytes(nb::cast<nb::bytes>(head)));
    }
    return heads;
  });
}

absl::StatusOr<std::shared_ptr<InputBytes>> PythonStore::Fetch(const std::string& url,
                                                               const std::string& version) {
  std::shared_ptr<Copy> copy;
  {
    const std::lock_guard lock(mutex_);
    if (latest_ && latest_->url != url) latest_ = nullptr;
    copy = latest_;
  }
  if (!copy) {
    ASSIGN_OR_RETURN(const int number,
                     CallPython([&] { return nb::cast<int>(store_.attr("fetch")(url, version)); }));
    copy = std::make_shared<Copy>(Copy{url, Descriptor(number)});
    ASSIGN_OR_RETURN(copy->bytes, InputBytes::Open(Cat("/dev/fd/", number)));
    const std::lock_guard lock(mutex_);
    latest_ = copy;
  }
  // Each reader gets an object of its own, which keeps the file open.
  return InputBytes::PartOf({copy, copy->bytes.get()}, copy->bytes->data());
}

}  // namespace xprof_tools::python
