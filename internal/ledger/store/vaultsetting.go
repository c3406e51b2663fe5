package store

import (
	"context"
	"crypto/hmac"
	"strings"

	"github.com/deedlog/deedlog/internal/format"
)

// A VaultSetting is what the database tells the ledger's hosts about the vault. Its Version is 0 if it tells nothing.
type VaultSetting struct {
	Version    uint64   `json:"version"`
	Keep       string   `json:"keep"`
	Recipients []string `json:"recipients"`
	// Forged is set, alone, if the database has a setting that was not made with the key folder's secret.
	Forged bool `json:"-"`
}

// storedVaultSetting is the JSON in the column.
type storedVaultSetting struct {
	Setting VaultSetting `json:"setting"`
	MAC     format.Hash  `json:"mac"`
}

const selectVaultSetting = `SELECT vault_setting FROM deedlog_ledger`

// VaultSetting returns the setting that the database has.
func (s *Store) VaultSetting(ctx context.Context) (setting VaultSetting, err error) {
	err = s.eachOften(ctx, func(r row) (err error) {
		setting, err = s.scanVaultSetting(r)
		return err
	}, selectVaultSetting)
	return setting, err
}

// ChangeVaultSetting gives change the database's setting, and stores what it leaves there if it returns true.
// No other host changes the setting in between. A crash leaves the old setting or the new one.
func (s *Store) ChangeVaultSetting(ctx context.Context, change func(*VaultSetting) bool) error {
	return s.transactAside(ctx, "/vault-setting", func(w session) error {
		setting, err := s.scanVaultSetting(w.row(selectVaultSetting))
		if err != nil {
			return err
		}
		if !change(&setting) {
			return nil
		}
		text := format.Encode(storedVaultSetting{setting, s.vaultSettingMAC(setting)})
		return w.exec(`UPDATE deedlog_ledger SET vault_setting = ?`, string(text))
	}, func() {})
}

func (s *Store) scanVaultSetting(source row) (VaultSetting, error) {
	text, err := scanOne[[]byte](source)
	if err != nil || len(text) == 0 {
		return VaultSetting{}, err
	}
	var stored storedVaultSetting
	isWellFormed := format.Decode(text, &stored) == nil
	mac := s.vaultSettingMAC(stored.Setting)
	if !isWellFormed || !hmac.Equal(mac[:], stored.MAC[:]) {
		return VaultSetting{Forged: true}, nil
	}
	return stored.Setting, nil
}

func (s *Store) vaultSettingMAC(v VaultSetting) format.Hash {
	return s.mac("vault setting", v.Version, v.Keep, len(v.Recipients), strings.Join(v.Recipients, "\n"))
}
