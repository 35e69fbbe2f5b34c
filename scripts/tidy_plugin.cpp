// A clang-tidy plugin whose one "check" keeps all the others out of system headers.
//
// clang-tidy 19 runs every check over the standard library, Boost and GoogleTest, and then throws those
// findings away. That is most of its time.

#include <clang-tidy/ClangTidyCheck.h>
#include <clang-tidy/ClangTidyModule.h>
#include <clang-tidy/ClangTidyModuleRegistry.h>

#include <vector>

namespace {

using clang::ast_matchers::MatchFinder;

class SkipSystemHeaders final : public clang::tidy::ClangTidyCheck {
 public:
  using ClangTidyCheck::ClangTidyCheck;

  // The translation unit is matched before anything in it is visited.
  void registerMatchers(MatchFinder* finder) override {
    finder->addMatcher(clang::ast_matchers::translationUnitDecl(), this);
  }

  void check(const MatchFinder::MatchResult& result) override {
    std::vector<clang::Decl*> ours;
    for (clang::Decl* declaration : result.Context->getTranslationUnitDecl()->decls()) {
      const clang::SourceLocation location = declaration->getLocation();
      if (location.isValid() && !result.SourceManager->isInSystemHeader(location))
        ours.push_back(declaration);
    }
    result.Context->setTraversalScope(ours);
  }
};

class WeirModule final : public clang::tidy::ClangTidyModule {
 public:
  void addCheckFactories(clang::tidy::ClangTidyCheckFactories& factories) override {
    factories.registerCheck<SkipSystemHeaders>("weir-skip-system-headers");
  }
};

const clang::tidy::ClangTidyModuleRegistry::Add<WeirModule> kRegistration("weir", "Weir's own checks.");

}  // namespace
