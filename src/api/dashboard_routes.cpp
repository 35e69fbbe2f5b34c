// The dashboard's own files. They hold no data, so anyone may fetch them.

#include "api/dashboard_files.hpp"
#include "api/route.hpp"
#include "model/text.hpp"

namespace weir::api {
namespace {

/// With Trusted Types and no policy, the browser refuses to make markup of any string.
constexpr std::string_view kPolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; "
    "trusted-types 'none'";

/// As the native one, but that its routes stay out of the OpenAPI document.
constexpr Dialect kPages{
    .authenticate = [](const Call& call) { return kNative.authenticate(call); },
    .refuse = [](const Call& call, const Error& error) { return kNative.refuse(call, error); }};

Result<const DashboardFile*> find_file(std::string_view name) {
  const auto files = dashboard_files();
  const auto file = std::ranges::find(files, name, &DashboardFile::name);
  if (file == files.end()) return fail(ErrorCode::NotFound, "the dashboard has no such file");
  return &*file;
}

Result<> send(Call& call, const DashboardFile& file, std::string body, int status = 200) {
  const std::string tag = fmt::format("\"{}\"", file.digest);
  net::Response response{.status = status};
  if (status == 200 && call.request.headers.lists("If-None-Match", tag)) {
    response.status = 304;
  } else {
    response.body = std::move(body);
  }
  response.headers.fields = {{"Content-Type", std::string(file.type)},
                             {"ETag", tag},
                             {"Cache-Control", "no-cache"},
                             {"Content-Security-Policy", std::string(kPolicy)},
                             {"X-Content-Type-Options", "nosniff"},
                             {"Referrer-Policy", "same-origin"},
                             {"Cross-Origin-Opener-Policy", "same-origin"}};
  return call.respond(std::move(response));
}

/// The page names its files by a relative path, so that it works under a proxy's prefix.
template <int Status>
Result<> page(Call& call) {
  const DashboardFile* file = WEIR_TRY(find_file("index.html"));
  const std::string_view target = call.request.target;
  std::string root = "./";
  for (auto depth = std::ranges::count(target.substr(0, target.find('?')), '/'); depth > 1; --depth)
    root += "../";
  return send(call, *file, replaced(file->content, "{root}", root), Status);
}

Result<> asset(Call& call) {
  const DashboardFile* file = WEIR_TRY(find_file("assets/" + call.name));
  return send(call, *file, std::string(file->content));
}

}  // namespace

bool seeks_page(const net::Request& request) {
  return request.method == "GET" && !request.target.starts_with(kPrefix) &&
         request.headers.lists("Accept", "text/html");
}

Result<> show_missing_page(Call& call) {
  return page<404>(call);
}

void add_dashboard_routes(Routes& routes) {
  const auto add = [&](std::string path, Result<> (*handle)(Call&)) {
    routes.push_back({.method = "GET",
                      .path = std::move(path),
                      .gate = Gate::Public,
                      .parameters = {{.name = kAnyParameter}},
                      .handle = handle,
                      .dialect = &kPages});
  };
  for (const char* path :
       {"/", "/login", "/gpus", "/queue", "/jobs/{name}", "/request", "/workspaces", "/cost"})
    add(path, page<200>);
  add("/assets/{name}", asset);
}

}  // namespace weir::api
