#include "cli/manual.hpp"

#include "cli/commands.hpp"
#include "cli/usage.hpp"
#include "model/text.hpp"
#include "model/version.hpp"

namespace weir::cli {
namespace {

constexpr std::string_view kOpening = R"(.nh
.ad l
.SH NAME
weir, weir\-server \- one queue over the GPUs you own and the GPUs you can rent
.SH SYNOPSIS
.B weir
.I COMMAND
.RI [ ARGUMENTS ]
.SH DESCRIPTION
Operators declare pools and node groups.
People ask for GPUs: for a command, a lease or a service.
Weir decides who goes next and where, rents the cheapest nodes that fit,
gives them back, and accounts for the cost.
.PP
.B weir
is the client and the agent.
.B weir server
executes
.BR weir\-server ,
which lies beside it.
Durations need a unit, as 90s and 1h30m have, and so do sizes, as 64Gi has.
)";

constexpr std::string_view kClosing = R"(.SH ENVIRONMENT
.TP
.BR WEIR_URL ", " WEIR_TOKEN
The server, and a key for it.
They override what
.B weir login
stored.
.TP
.B WEIR_CA_FILE
Certificates to trust instead of the CA that the key pins.
.TP
.B WEIR_CONFIG
The file in which the login is stored.
.SH FILES
.TP
.I \(ti/.config/weir/login.json
The stored login.
.TP
.I \(ti/.local/state/weir
The state of
.BR "weir up" .
.TP
.IR /etc/default/weir\-server ", " /var/lib/weir
The settings and the state of weir\-server.service.
.TP
.IR /etc/default/weir\-agent ", " /var/lib/weir\-agent
The settings and the state of weir\-agent.service.
.SH EXIT STATUS
0 done, 1 refused or failed, 2 wrong usage, 3 server not reached.
.B weir run
exits with its job's code.
)";

/// So that it is never taken for a request, and can be copied from the page into a shell.
std::string escaped(std::string_view text) {
  std::string roff = text.starts_with('.') ? "\\&" : "";
  for (const char letter : text) {
    switch (letter) {
      case '\\': roff += "\\e"; break;
      case '-': roff += "\\-"; break;
      case '\'': roff += "\\(aq"; break;
      case '"': roff += "\\(dq"; break;
      case '`': roff += "\\(ga"; break;
      case '~': roff += "\\(ti"; break;
      case '^': roff += "\\(ha"; break;
      case '\n': roff += "\n\\&"; break;
      default: roff += letter;
    }
  }
  return roff;
}

std::string entry_of(const Parameter& parameter) {
  std::string tag = fmt::format("\\f{}{}\\fR", is_flag(parameter) ? 'B' : 'I',
                                escaped(join(split(parameter.names, ','), ", ")));
  if (!parameter.value.empty()) tag += fmt::format(" \\fI{}\\fR", escaped(parameter.value));
  return fmt::format(".TP\n{}\n{}\n", tag, escaped(parameter.help));
}

std::string entry_of(const Command& command) {
  std::string roff = fmt::format(".SS \"{}\"\n{}.\n", escaped(usage_line(command)), escaped(command.summary));
  if (!command.details.empty()) roff += escaped(command.details) + '\n';
  for (const Parameter& parameter : command.parameters) roff += entry_of(parameter);
  std::vector<std::string> examples;
  std::ranges::transform(command.examples, std::back_inserter(examples), escaped);
  return roff + fmt::format(".PP\nExamples:\n.RS\n{}\n.RE\n", join(examples, "\n.br\n"));
}

}  // namespace

std::string manual() {
  std::string roff = fmt::format(".TH WEIR 1 \"\" \"Weir {}\" \"User Commands\"\n{}", version(), kOpening);
  for (const Section& section : sections()) {
    roff += fmt::format(".SH {}\n", upper(section.title));
    for (const Command& command : section.commands()) roff += entry_of(command);
  }
  return roff.append(kClosing);
}

}  // namespace weir::cli
