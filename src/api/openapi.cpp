#include "api/openapi.hpp"

#include "model/text.hpp"
#include "model/version.hpp"

namespace weir::api {
namespace {

using manifest::JsonWriter;

std::string json_text(std::string_view text) {
  return manifest::to_json(std::string(text));
}

/// "get_jobs_by_name_logs", for generators of clients.
std::string operation_id(const Route& route) {
  std::string_view path = route.path;
  if (path.starts_with(kPrefix)) path.remove_prefix(kPrefix.size());
  std::string id = lower(route.method);
  for (const std::string_view segment : split(path.substr(1), '/')) {
    id += segment.starts_with('{') ? fmt::format("_by_{}", segment.substr(1, segment.size() - 2))
                                   : fmt::format("_{}", segment.substr(0, segment.find('.')));
  }
  return id;
}

class Document {
 public:
  std::string write(const Routes& routes) && {
    std::map<std::string_view, std::vector<const Route*>> paths;
    for (const Route& route : routes) {
      if (route.dialect == &kNative) paths[route.path].push_back(&route);
    }

    out_.begin_map();
    member("openapi", R"("3.1.0")");
    member("info", fmt::format(R"({{"title":"Weir","version":{},"license":{{"name":"Apache-2.0"}}}})",
                               json_text(version())));
    member("security", R"([{"key":[]}])");
    open("paths");
    for (const auto& [path, operations] : paths) {
      open(path);
      for (const Route* route : operations) write_operation(*route);
      out_.end_map();
    }
    out_.end_map();
    write_components();
    out_.end_map();
    return out_.take();
  }

 private:
  void member(std::string_view key, std::string_view json) {
    out_.key(key);
    out_.raw(json);
  }

  void open(std::string_view key) {
    out_.key(key);
    out_.begin_map();
  }

  std::string content_of(const std::optional<BodyType>& type) {
    if (!type) return R"({"*/*":{}})";
    types_.emplace(type->name, type->schema);
    return fmt::format(R"({{"application/json":{{"schema":{{"$ref":"#/components/schemas/{}"}}}}}})",
                       type->name);
  }

  void write_response(std::string_view status, std::string_view description,
                      const std::optional<BodyType>& type) {
    member(status, fmt::format(R"({{"description":"{}","content":{}}})", description, content_of(type)));
  }

  void write_operation(const Route& route) {
    open(lower(route.method));
    member("operationId", json_text(operation_id(route)));
    member("summary", json_text(route.summary + (route.gate == Gate::Admin ? " For admins." : "")));
    if (route.gate == Gate::Public) member("security", "[]");

    out_.key("parameters");
    out_.begin_list();
    for (const std::string_view name : {"name", "path"}) {
      if (route.path.contains(fmt::format("{{{}}}", name)))
        out_.raw(
            fmt::format(R"({{"name":"{}","in":"path","required":true,"schema":{{"type":"string"}}}})", name));
    }
    for (const QueryParameter& parameter : route.parameters) {
      out_.raw(fmt::format(R"({{"name":"{}","in":"query","description":{},"schema":{{"type":"string"}}}})",
                           parameter.name, json_text(parameter.doc)));
    }
    out_.end_list();

    if (route.request) member("requestBody", fmt::format(R"({{"content":{}}})", content_of(route.request)));
    open("responses");
    write_response(route.gate == Gate::Agent ? "101" : "200", "Done.", route.response);
    if (route.creates) write_response("201", "Created.", route.response);
    write_response("default", "Refused or failed.", body_type<ErrorBody>("Error"));
    out_.end_map();
    out_.end_map();
  }

  void write_components() {
    open("components");
    member("securitySchemes", R"({"key":{"type":"http","scheme":"bearer"}})");
    open("schemas");
    for (const auto& [name, schema] : types_) {
      out_.key(name);
      manifest::write_json_schema(out_, schema());
    }
    out_.end_map();
    out_.end_map();
  }

  JsonWriter out_;
  std::map<std::string, manifest::Schema (*)()> types_;
};

}  // namespace

std::string openapi_document(const Routes& routes) {
  return Document().write(routes);
}

}  // namespace weir::api
