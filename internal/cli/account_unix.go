//go:build unix

package cli

import (
	"errors"
	"fmt"
	"os"
	"os/user"
	"strconv"
	"syscall"

	"github.com/adrg/xdg"

	"github.com/deedlog/deedlog/internal/source"
)

// become makes this process another account's for good, so that what that account
// can do is tried and not worked out.
func become(name string) error {
	u, err := user.Lookup(name)
	if err != nil {
		return fmt.Errorf("the account %q is not known on this host", name)
	}
	groupIDs, _ := u.GroupIds() // the primary one is known without them
	var ids []int
	for _, text := range append([]string{u.Uid, u.Gid}, groupIDs...) {
		id, err := strconv.Atoi(text)
		if err != nil {
			return err
		}
		ids = append(ids, id)
	}
	uid, gid, groups := ids[0], ids[1], ids[1:]
	if uid == os.Getuid() {
		return nil
	}
	if err := errors.Join(syscall.Setgroups(groups), syscall.Setgid(gid), syscall.Setuid(uid)); err != nil {
		return fmt.Errorf("only root can check for another account; run this with sudo, or as %s", name)
	}
	err = os.Setenv("HOME", u.HomeDir)
	folders := []string{"XDG_DATA_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME"}
	for _, client := range source.Clients() {
		if client.HomeVariable != "" {
			folders = append(folders, client.HomeVariable)
		}
	}
	for _, folder := range folders {
		err = errors.Join(err, os.Unsetenv(folder))
	}
	xdg.Reload()
	return err
}
