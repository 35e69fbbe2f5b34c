#include "auth/token.hpp"

#include <gmock/gmock.h>

namespace weir::auth {
namespace {

using testing::MatchesRegex;

TEST(Token, IsWrittenAsKindIdSecretAndPerhapsPin) {
  EXPECT_THAT(Token::mint(TokenKind::Key).print(), MatchesRegex(R"(weir-key\.[0-9a-f]{12}\.[0-9a-f]{64})"));
  EXPECT_THAT(Token::mint(TokenKind::Join, "abcd").print(),
              MatchesRegex(R"(weir-join\.[0-9a-f]{12}\.[0-9a-f]{64}\.abcd)"));
}

TEST(Token, OfEveryKindIsReadBack) {
  for (const TokenKind kind : {TokenKind::Key, TokenKind::Join, TokenKind::Launch, TokenKind::Node}) {
    const Token token = Token::mint(kind, "abcd");
    EXPECT_THAT(Token::parse(token.print()).value(),
                testing::FieldsAre(kind, token.id, token.secret, "abcd"));
  }
}

TEST(Token, SurvivesBeingSavedByAWindowsEditor) {
  const std::string text = Token::mint(TokenKind::Key).print();
  EXPECT_EQ(Token::parse("\xEF\xBB\xBF " + text + "\r\n").value().print(), text);
}

TEST(Token, IsRefusedIfMalformedWithoutBeingRepeated) {
  for (const char* text : {"", "hunter2", "weir-key.hunter2", "weir-key..hunter2", "weir-pass.1.hunter2",
                           "weir-key.1.hunter2.", "weir-key.1.hunter2.3.4", "weir-key.1.hunter2\nmore"}) {
    const auto token = Token::parse(text);
    ASSERT_FALSE(token) << text;
    EXPECT_THAT(token.error().message, testing::Not(testing::HasSubstr("hunter2")));
  }
}

}  // namespace
}  // namespace weir::auth
