// What the builder writes, as libprotobuf reads it.
#include "model/xspace_builder.h"

#include "proto/xplane.pb.h"
#include "support/catch.h"

namespace xprof_tools {
namespace {

xplane::XSpace Parse(XSpaceBuilder builder) {
  const auto bytes = std::move(builder).Finish();
  REQUIRE(bytes.ok());
  xplane::XSpace space;
  REQUIRE(space.ParseFromString(std::string((*bytes)->data())));
  return space;
}

TEST_CASE("A built line is in order of start, with the outer span first") {
  XSpaceBuilder builder;
  PlaneBuilder& plane = builder.Plane("/host:CPU");
  LineBuilder& line = plane.Line(-7);
  line.Add(plane.Type("late"), 900, 1);
  line.Add(plane.Type("inner"), 0, 200);
  line.Add(plane.Type("outer"), 0, 800);
  line.Add(plane.Type("inner"), 300, 200);

  const xplane::XPlane read = Parse(std::move(builder)).planes(0);
  CHECK(read.event_metadata_size() == 3);
  CHECK(read.lines(0).id() == -7);
  std::vector<std::string> names;
  for (const xplane::XEvent& event : read.lines(0).events()) {
    names.push_back(read.event_metadata().at(event.metadata_id()).name());
  }
  CHECK(names == std::vector<std::string>{"outer", "inner", "inner", "late"});
}

TEST_CASE("Built stats keep their kinds, and their text becomes UTF-8") {
  XSpaceBuilder builder;
  PlaneBuilder& plane = builder.Plane("/host:CPU");
  const StatNameId name = plane.StatName("n");
  StatValues stats;
  stats.AddInt64(name, -5).AddUint64(name, 300).AddDouble(name, 0.5).AddText(name, "a\xff");
  stats.AddInternedText(name, plane.StatName("shared"));
  plane.plane_stats = stats;
  plane.Line(1).Add(plane.Type("op", stats), 0, 0, stats);
  CHECK(plane.Type("op") != plane.Type("op", stats));

  const xplane::XPlane read = Parse(std::move(builder)).planes(0);
  for (const auto& list :
       {read.stats(), read.lines(0).events(0).stats(), read.event_metadata().at(1).stats()}) {
    REQUIRE(list.size() == 5);
    CHECK(list[0].int64_value() == -5);
    CHECK(list[1].uint64_value() == 300);
    CHECK(list[2].double_value() == 0.5);
    CHECK(list[3].str_value() == "a\xEF\xBF\xBD");
    CHECK(read.stat_metadata().at(list[4].ref_value()).name() == "shared");
  }
}

}  // namespace
}  // namespace xprof_tools
