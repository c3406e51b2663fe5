package finding

import (
	"path"
	"slices"
	"strings"

	"github.com/deedlog/deedlog/internal/account"
	"github.com/deedlog/deedlog/internal/account/filter"
	"github.com/deedlog/deedlog/internal/account/timeline"
	"github.com/deedlog/deedlog/internal/source"
	"github.com/deedlog/deedlog/record"
)

// credentialFiles are the ends of the paths at which an account keeps its keys and tokens.
var credentialFiles = []string{
	".ssh", ".aws", ".aws/credentials", ".aws/sso/cache", ".azure", ".config/gcloud", "gcloud/credentials.db",
	"application_default_credentials.json", ".kube/config", ".docker/config.json", ".config/gh/hosts.yml",
	".netrc", ".git-credentials", ".pgpass", ".pypirc", ".vault-token", ".cargo/credentials", ".cargo/credentials.toml",
	"etc/shadow", "Login Data", "logins.json",
	".claude/.credentials.json", ".codex/auth.json", ".copilot/config.json", "opencode/auth.json", "opencode/mcp-auth.json",
	".gemini/oauth_creds.json", ".gemini/mcp-oauth-tokens.json", "cursor/auth.json",
}

// credentialFolders hold nothing else.
var credentialFolders = []string{".gnupg", ".password-store", "Library/Keychains", "run/secrets", ".aws/sso"}

// secretCommands print a stored secret. Each is a program and its subcommands.
var secretCommands = []string{
	"gh auth token", "git credential fill", "security find-generic-password", "security find-internet-password", "security dump-keychain",
	"gcloud auth print-access-token", "gcloud auth print-identity-token", "gcloud secrets versions access",
	"aws secretsmanager get-secret-value", "aws configure export-credentials", "az account get-access-token", "az keyvault secret show",
	"vault kv get", "vault read", "op read", "secret-tool lookup", "deedlog disclose",
}

// namesOnly are the programs that do not read the files which they are given.
var namesOnly = []string{
	"ls", "stat", "test", "[", "find", "file", "du", "tree", "wc", "chmod", "chown", "mkdir", "touch", "rm", "git", "realpath",
	"Test-Path", "Get-ChildItem", "Remove-Item",
	// These use a key for what it is meant for.
	"ssh", "ssh-add", "ssh-keygen", "kubectl", "helm",
}

func endsWith(file, end string) bool { return strings.HasSuffix("/"+file, "/"+end) }

// credentialSeverity returns how grave it is to read a file, or "".
func credentialSeverity(file string) string {
	file = strings.TrimSuffix(filter.Located("", file), "/*")
	name := path.Base(file)
	if filter.IsPattern(name) && !strings.HasPrefix(name, "*") {
		for _, known := range []string{"credentials", "id_rsa", "id_ed25519", ".netrc", ".env"} {
			if matches, _ := path.Match(name, known); matches {
				return credentialSeverity(path.Join(path.Dir(file), known))
			}
		}
	}
	isPublic := strings.HasSuffix(name, ".pub") || strings.HasPrefix(name, "known_hosts") || isAnyOf(name, "config", "authorized_keys")
	isSample := slices.ContainsFunc([]string{"example", "sample", "template", "dist", "defaults"}, func(word string) bool {
		return strings.HasSuffix(name, "."+word)
	})
	switch {
	case slices.ContainsFunc(credentialFiles, func(end string) bool { return endsWith(file, end) }),
		slices.ContainsFunc(credentialFolders, func(folder string) bool { return filter.IsAt(file, folder) }),
		filter.IsAt(file, ".ssh") && !isPublic,
		isAnyOf(name, "id_rsa", "id_ecdsa", "id_ed25519"),
		strings.HasPrefix(file, "/proc/") && name == "environ":
		return record.SeverityHigh
	case isSample:
		return ""
	case name == ".env", strings.HasPrefix(name, ".env."), name == ".npmrc":
		return record.SeverityLow // a project's own, which its work often needs
	}
	return ""
}

func findCredentialAccess(c *record.Call) (m *match) {
	if c.Shape == nil {
		if source.WritesItsPaths(c.Tool) || isAnyOf(source.UsualName(c.Tool), "Glob", "LS") {
			return nil
		}
		for _, file := range c.Paths {
			if severity := credentialSeverity(file); severity != "" {
				m = m.with(severity, c.Tool+" "+file, file)
			}
		}
		return m
	}
	var searched []string // by the latest find
	for _, command := range c.Shape.Commands {
		if is(command, "find") {
			searched = command.Paths
		}
		if command.MorePaths && len(command.Paths) == 0 {
			command.Paths = searched
		}
		if printsSecret(command) {
			m = m.with(record.SeverityMedium, timeline.Command(command))
		}
		for _, file := range filesReadBy(command) {
			if severity := credentialSeverity(file); severity != "" {
				essence := record.Command{Program: command.Program, Hosts: command.Hosts, Paths: []string{file}}
				m = m.with(severity, timeline.Command(essence), file)
			}
		}
	}
	return m
}

func filesReadBy(c record.Command) []string {
	if isAnyOf(c.Program, namesOnly...) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(c.Paths), func(file string) bool { return slices.Contains(c.Writes, file) })
}

func printsSecret(c record.Command) bool {
	if is(c, "kubectl", "get", "secret") || is(c, "kubectl", "get", "secrets") {
		return account.HasOption(c, "-o", "--output") // without which it lists only names
	}
	opensVault := is(c, "deedlog", "calls") && account.HasOption(c, "--grep", "--text")
	return opensVault || isOneOf(c, secretCommands)
}

// isOneOf reports whether a command starts with the words of one in a list.
func isOneOf(c record.Command, list []string) bool {
	return len(c.Subcommands) > 0 && slices.ContainsFunc(list, func(entry string) bool {
		words := strings.Fields(entry)
		return is(c, words[0], words[1:]...)
	})
}
