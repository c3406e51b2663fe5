package cli

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/deedlog/deedlog/internal/server/gateway"
	"github.com/deedlog/deedlog/internal/sys/outbound"
)

// gatewayFlags name the model APIs that a server relays.
type gatewayFlags struct{ named, keyFiles []string }

func (f *gatewayFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.named, "gateway", nil, "relay /gateway/NAME to the model API at URL, given as `NAME=URL`; may be repeated")
	cmd.Flags().StringArrayVar(&f.keyFiles, "gateway-key", nil,
		"send that API the key in FILE, given as `NAME=FILE`, so that callers need only their deedlog token")
}

func (f gatewayFlags) providers(log *slog.Logger) (all []gateway.Provider, err error) {
	find := func(name string) int {
		return slices.IndexFunc(all, func(p gateway.Provider) bool { return p.Name == name })
	}
	for _, text := range f.named {
		p, err := gateway.ParseProvider(text)
		if err != nil {
			return nil, fmt.Errorf("--gateway cannot be used: %w", err)
		}
		if find(p.Name) >= 0 {
			return nil, fmt.Errorf("--gateway names %s twice", p.Name)
		}
		if outbound.CrossesNetworkInClear(p.URL) {
			log.Warn("keys and prompts cross the network in clear; give the provider's https:// URL", "gateway", p.Name)
		}
		all = append(all, p)
	}
	for _, text := range f.keyFiles {
		// Neither part is quoted in an error, since it may be the key itself.
		name, file, _ := strings.Cut(text, "=")
		i := find(name)
		if i < 0 {
			return nil, errors.New("--gateway-key must be NAME=FILE, with the NAME of a --gateway")
		}
		all[i].Key, err = readKey(file)
		if err != nil {
			return nil, fmt.Errorf("the --gateway-key of %s cannot be used: %w", name, err)
		}
	}
	return all, nil
}

func readKey(file string) (string, error) {
	text, err := readSecret(file)
	if err != nil {
		return "", err
	}
	key := strings.TrimSpace(text)
	isOutOfPlace := func(r rune) bool { return r <= ' ' || r > '~' || r == '"' || r == '\'' }
	isAssignment := strings.Contains(strings.TrimRight(key, "="), "=")
	if key == "" || isAssignment || strings.ContainsFunc(key, isOutOfPlace) {
		return "", errors.New("its file must hold the key alone, with no name and no quotes")
	}
	return key, nil
}
