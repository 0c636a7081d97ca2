#include "read/chrome/json_parser.h"

#define SIMDJSON_EXCEPTIONS 0
#include <dlfcn.h>
#include <simdjson.h>

#include <cstring>
#include <new>
#include <string>

#include "base/text.h"
#include "read/chrome/json_tokens.h"

#ifdef XPROF_TOOLS_SIMDJSON_FILE
// Linking a shared simdjson would load it, and the shared C++ library, at every start. We call
// only this function of it, so we stand in for that and load the library at the first JSON file.
namespace {
using ImplementationGetter = decltype(&simdjson::get_active_implementation);

ImplementationGetter LoadedGetter() {
  static const auto getter = []() -> ImplementationGetter {
    void* library = dlopen(XPROF_TOOLS_SIMDJSON_FILE, RTLD_LAZY);
    if (library == nullptr) return nullptr;
    return reinterpret_cast<ImplementationGetter>(
        dlsym(library, "_ZN8simdjson25get_active_implementationEv"));
  }();
  return getter;
}
}  // namespace

auto simdjson::get_active_implementation() -> internal::atomic_ptr<const implementation>& {
  return LoadedGetter()();
}
#endif

namespace xprof_tools::chrome {
namespace {

namespace json = simdjson::ondemand;

// Holds a copy of the text, in which values are unescaped and packed once they have been passed.
class Document {
 public:
  bool Open(std::string_view before, std::string_view text, std::string_view after) {
    text_.assign(before).append(text).append(after);
    const size_t bytes = text_.size();
    text_.append(simdjson::SIMDJSON_PADDING, ' ');
    const simdjson::error_code error =
        parser_.iterate(text_.data(), bytes, text_.size()).get(document_);
    if (error == simdjson::MEMALLOC) throw std::bad_alloc();
    return error == simdjson::SUCCESS;
  }

  json::document& root() { return document_; }
  bool IsAtEnd() { return document_.current_location().error() == simdjson::OUT_OF_BOUNDS; }

  bool Take(json::value& value, JsonValue& taken) {
    std::string_view token = value.raw_json_token();
    if (token.starts_with('[') || token.starts_with('{')) {
      if (token.starts_with('[') ? RawJson<json::array>(value, token)
                                 : RawJson<json::object>(value, token)) {
        return false;
      }
      taken = {JsonValue::kNested, PackInPlace(Writable(token))};
      return true;
    }
    while (!token.empty() && IsJsonSpace(token.back())) token.remove_suffix(1);
    if (!token.starts_with('"')) {
      taken = {JsonValue::kBare, token};
      return !token.empty() && IsBareLetter(token.front());
    }
    json::raw_json_string passed;
    if (token.size() < 2 || value.get_raw_json_string().get(passed)) return false;
    taken = {JsonValue::kString, UnescapeInPlace(Writable(token.substr(1, token.size() - 2)))};
    return true;
  }

  // Calls visit(key, value) for each field, while that returns true.
  template <typename Container, typename Visit>
  bool ForEachField(Container& container, Visit visit) {
    json::object object;
    if (container.get_object().get(object)) return false;
    for (auto result : object) {
      json::field field;
      if (std::move(result).get(field) || !visit(Key(field.key().raw()), field.value())) {
        return false;
      }
    }
    return true;
  }

  template <typename Visit>
  bool ForEachElement(Visit visit) {
    json::array array;
    if (document_.get_array().get(array)) return false;
    for (auto result : array) {
      json::value element;
      if (std::move(result).get(element) || !visit(element)) return false;
    }
    return true;
  }

 private:
  template <typename Container>
  static simdjson::error_code RawJson(json::value& value, std::string_view& text) {
    Container container;
    if (const simdjson::error_code error = value.get(container)) return error;
    return container.raw_json().get(text);
  }

  std::span<char> Writable(std::string_view part) {
    return {text_.data() + (part.data() - text_.data()), part.size()};
  }

  std::string_view Key(const char* start) {
    const char* end = start;
    bool has_escape = false;
    for (; *end != '"'; ++end) {
      if (*end != '\\') continue;
      has_escape = true;
      ++end;
    }
    return has_escape ? UnescapeInPlace(Writable({start, end})) : std::string_view(start, end);
  }

  std::string text_;
  json::parser parser_;
  json::document document_;
};

}  // namespace

absl::Status LoadJsonLibrary() {
#ifdef XPROF_TOOLS_SIMDJSON_FILE
  if (LoadedGetter() == nullptr) {
    return absl::NotFoundError("reading JSON takes the library " XPROF_TOOLS_SIMDJSON_FILE
                               ", which does not load. Install simdjson.");
  }
#endif
  return absl::OkStatus();
}

struct EventBatch::State {
  bool AddEvent(json::value& element);
  bool AddField(std::string_view key, json::value& value, TraceEvent& event);

  Document document;
  std::vector<TraceEvent> events;
  std::vector<JsonField> args;
  std::vector<JsonField> other_fields;
  // For each event, where its part of those two ends.
  std::vector<std::pair<size_t, size_t>> ends;
};

bool EventBatch::State::AddField(std::string_view key, json::value& value, TraceEvent& event) {
  if (key == "args" && value.raw_json_token().starts_with('{')) {
    return document.ForEachField(value, [&](std::string_view name, json::value& arg) {
      return document.Take(arg, args.emplace_back(JsonField{name}).value);
    });
  }
  JsonValue taken;
  if (!document.Take(value, taken)) return false;
  if (taken.kind == JsonValue::kBare && taken.text == "null") return true;
  if (key == "ph") {
    event.phase = taken.text.size() == 1 ? taken.text.front() : '\0';
  } else if (key == "name") {
    event.name = taken.text;
  } else if (key == "cat") {
    event.category = taken.text;
  } else if (key == "pid") {
    event.pid = taken;
  } else if (key == "tid") {
    event.tid = taken;
  } else if (key == "ts") {
    event.start_ps = ParseMicroseconds(taken.text);
  } else if (key == "dur") {
    event.duration_ps = ParseMicroseconds(taken.text);
  } else if (key == "id") {
    event.id = taken;
  } else {
    other_fields.push_back({key, taken});
  }
  return true;
}

bool EventBatch::State::AddEvent(json::value& element) {
  TraceEvent event;
  if (element.raw_json_token().starts_with('{')) {
    bool is_empty = true;
    const auto add_field = [&](std::string_view key, json::value& value) {
      is_empty = false;
      return AddField(key, value, event);
    };
    if (!document.ForEachField(element, add_field)) return false;
    if (is_empty) return true;
  } else if (JsonValue ignored; !document.Take(element, ignored)) {
    return false;
  }
  events.push_back(event);
  ends.emplace_back(args.size(), other_fields.size());
  return true;
}

EventBatch::EventBatch() : state_(std::make_unique<State>()) {}
EventBatch::~EventBatch() = default;

bool EventBatch::Parse(std::string_view elements) {
  State& state = *state_;
  state.events.clear();
  state.args.clear();
  state.other_fields.clear();
  state.ends.clear();
  if (!state.document.Open("[", elements, "]") ||
      !state.document.ForEachElement([&](json::value& each) { return state.AddEvent(each); }) ||
      !state.document.IsAtEnd()) {
    return false;
  }
  std::pair<size_t, size_t> starts;
  for (size_t i = 0; i < state.events.size(); starts = state.ends[i++]) {
    const auto [args_end, others_end] = state.ends[i];
    state.events[i].args = std::span(state.args).first(args_end).subspan(starts.first);
    state.events[i].other_fields =
        std::span(state.other_fields).first(others_end).subspan(starts.second);
  }
  return true;
}

std::span<const TraceEvent> EventBatch::events() const { return state_->events; }

std::vector<JsonField> ChildrenOf(const JsonValue& nested, TextPool& texts) {
  std::vector<JsonField> children;
  Document document;
  if (nested.kind != JsonValue::kNested || !document.Open("", nested.text, "")) return children;
  const auto add = [&](std::string_view key, json::value& value) {
    JsonValue taken;
    if (!document.Take(value, taken)) return false;
    children.push_back({texts.Keep(key), {taken.kind, texts.Keep(taken.text)}});
    return true;
  };
  if (nested.text.starts_with('{')) {
    document.ForEachField(document.root(), add);
  } else {
    document.ForEachElement([&](json::value& element) { return add({}, element); });
  }
  return children;
}

}  // namespace xprof_tools::chrome
