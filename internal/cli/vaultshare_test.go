package cli

import (
	"fmt"
	"os"
	"strings"
	"testing"

	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/record"
)

func TestServersTakeUpAVaultSettingAndRefuseAnOlderOrForgedOne(t *testing.T) {
	t.Parallel()
	database := NewPostgres(t, "fsync=off").URL("postgres", "postgres")
	first, second := emptyHost(t, "DEEDLOG_DB="+database), emptyHost(t, "DEEDLOG_DB="+database)
	first.OK("init", "--keep", "nothing")
	Equal(t, first.Run("vault", "status").Stderr, "", "the warnings of a new ledger")
	OK(t, os.CopyFS(second.Ledger, os.DirFS(first.Ledger)))
	Must(Exec(database, `CREATE TABLE older AS SELECT vault_setting FROM deedlog_ledger`))
	server := second.Serve()

	first.OK("vault", "keep", "commands")
	Eventually(t, "the idle server has the setting", func() bool {
		text, _ := os.ReadFile(second.Path("ledger/keys/vault-version"))
		return string(text) == first.Read("ledger/keys/vault-version")
	})
	hook := laptop(t, "DEEDLOG_TOKEN="+first.Token())
	hook.Feed(fmt.Sprintf(remoteCall, "one")).OK("hook", "claude", "--server", server.URL)
	Equal(t, listed[record.VaultInfo](first, "vault", "status")[0].Steps, 1, "the entries")

	Must(Exec(database, `UPDATE deedlog_ledger SET vault_setting = (TABLE older)`))
	Eventually(t, "the server logs the rollback", func() bool { return strings.Contains(server.Log(), "is older than this host's") })
	Equal(t, first.Run("vault", "status").Stderr, "", "the warnings once the server has put the setting back")

	Must(Exec(database, `UPDATE deedlog_ledger SET vault_setting = replace(vault_setting, 'commands', 'all')`))
	Has(t, first.Run("vault", "status").Stderr, "was not made with this host's keys/secret, and is not used; set the recipients again")
	Has(t, first.Run("doctor").Stdout, "was not made with this host's keys/secret")
	hook.Feed(fmt.Sprintf(remoteCall, "two")).OK("hook", "claude", "--server", server.URL)
	Equal(t, listed[record.VaultInfo](second, "vault", "status")[0].Keep, record.KeepCommands, "the level")

	server.Stop()
	Must(Exec(database, `UPDATE deedlog_ledger SET vault_setting = ''`))
	OK(t, os.Remove(first.Path("ledger/keys/vault-version")))
	Has(t, first.Run("vault", "status").Stderr, "To give it to all, run `deedlog vault keep commands`")
}
