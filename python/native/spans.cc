// record(), and memory events.
#include <algorithm>
#include <array>
#include <thread>

#include "base/text.h"
#include "bridge.h"
#include "xprof_tools/recorder.h"

namespace xprof_tools::python {
namespace {

using namespace record;

// In the order of SpanType.
constexpr std::array<const char*, 7> kKinds = {"user_defined", "operator", "dataloader",
                                               "forward",      "backward", "optimization",
                                               "communication"};

std::string_view Utf8(nb::handle text) {
  Py_ssize_t size = 0;
  const char* start = PyUnicode_AsUTF8AndSize(text.ptr(), &size);
  if (start == nullptr) throw nb::python_error();
  return {start, static_cast<size_t>(size)};
}

SpanType FindKind(std::string_view name) {
  const auto found = std::find(kKinds.begin(), kKinds.end(), name);
  if (found == kKinds.end()) {
    RaiseUnlessOk(UsageError(
        Cat("there is no kind of span \"", name, "\"; the kinds are: ", Join(kKinds, ", "))));
  }
  return static_cast<SpanType>(found - kKinds.begin());
}

void AddArgument(ScopedSpan& span, std::string_view name, nb::handle value) {
  if (int64_t whole = 0; PyBool_Check(value.ptr())) {
    span.AddArgument(name, value.ptr() == Py_True);
  } else if (PyLong_Check(value.ptr()) && nb::try_cast(value, whole)) {
    span.AddArgument(name, whole);
  } else if (PyFloat_Check(value.ptr())) {
    span.AddArgument(name, PyFloat_AsDouble(value.ptr()));
  } else {
    span.AddArgument(name, nb::cast<std::string>(nb::str(value)));
  }
}

// One object may be entered again while it is open, by recursion or by another thread.
class NamedSpan {
 public:
  NamedSpan(nb::str name, const nb::handle kind, const nb::handle arguments)
      : name_object_(std::move(name)), name_(Utf8(name_object_)) {
    if (!kind.is_none()) type_ = FindKind(Utf8(kind));
    if (arguments.is_none()) return;
    // Texts and numbers alone are kept, so no cycle can pass through this object.
    const auto given = nb::cast<nb::dict>(nb::handle(&PyDict_Type)(arguments));
    const nb::dict kept;
    for (const auto [key, value] : given) {
      const bool is_number = PyLong_Check(value.ptr()) || PyFloat_Check(value.ptr());
      kept[nb::str(key)] = is_number ? nb::borrow(value) : nb::str(value);
    }
    arguments_ = kept;
  }

  void Enter() {
    Entry& entry = first_.thread == std::thread::id() ? first_ : more_.emplace_back();
    entry.thread = std::this_thread::get_id();
    entry.span.Start(name_, type_);
    if (!arguments_.is_valid()) return;
    for (const auto [key, value] : nb::borrow<nb::dict>(arguments_)) {
      AddArgument(entry.span, Utf8(key), value);
    }
  }

  void Exit() {
    if (more_.empty()) return first_.Stop();
    // The latest of this thread, or else the latest of all. They stay in order of start.
    const std::thread::id thread = std::this_thread::get_id();
    const auto own = std::find_if(more_.rbegin(), more_.rend(),
                                  [&](const Entry& entry) { return entry.thread == thread; });
    if (own != more_.rend()) {
      more_.erase(std::next(own).base());
    } else if (first_.thread == thread) {
      first_ = std::move(more_.front());
      more_.erase(more_.begin());
    } else {
      more_.pop_back();
    }
  }

  NamedSpan Copy() const { return NamedSpan(name_object_, type_, arguments_); }

 private:
  struct Entry {
    void Stop() {
      span.Stop();
      thread = {};
    }

    std::thread::id thread;
    ScopedSpan span;
  };

  NamedSpan(nb::str name, SpanType type, nb::object arguments)
      : name_object_(std::move(name)),
        name_(Utf8(name_object_)),
        type_(type),
        arguments_(std::move(arguments)) {}

  nb::str name_object_;
  std::string_view name_;
  SpanType type_ = SpanType::kUserDefined;
  nb::object arguments_;
  Entry first_;
  std::vector<Entry> more_;
};

}  // namespace

void AddSpans(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<NamedSpan>(
      module, "record",
      "Times a `with` block, or each call of a function, while a Profiler records.")
      .def(nb::init<nb::str, nb::handle, nb::handle>(), "name"_a, "kind"_a = nb::none(),
           "arguments"_a = nb::none())
      .def("__enter__", &NamedSpan::Enter)
      .def(
          "__exit__",
          [](NamedSpan& span, nb::handle /*type*/, nb::handle /*error*/, nb::handle /*traceback*/) {
            span.Exit();
          },
          nb::arg().none(), nb::arg().none(), nb::arg().none())
      .def("_copy", &NamedSpan::Copy)
      .def("__call__", [](const NamedSpan& span, nb::handle function) {
        return nb::module_::import_("xprof_tools._decorator")
            .attr("recorded")(span.Copy(), function);
      });
  module.def(
      "record_memory",
      [](const std::string& allocator, int64_t change_bytes, uint64_t address,
         int64_t allocated_bytes, int64_t reserved_bytes, std::optional<int64_t> free_bytes) {
        RecordMemory(
            {allocator, change_bytes, address, allocated_bytes, reserved_bytes, free_bytes});
      },
      nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
}

}  // namespace xprof_tools::python
