//go:build cgo

package kms

import (
	"bytes"
	"context"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/sha256"
	"encoding/asn1"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/miekg/pkcs11"
	pkcs11uri "github.com/stefanberger/go-pkcs11uri"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/sys/usertext"
)

// These are of PKCS #11 3.0, which the library predates.
const ckkEdwards, ckmEdDSA = 0x40, 0x1057

type tokenKey struct {
	text    string
	uri     *pkcs11uri.Pkcs11URI
	module  *pkcs11.Ctx
	session pkcs11.SessionHandle
}

func openPKCS11(text string) (service, error) {
	k := &tokenKey{text: text, uri: pkcs11uri.New()}
	if err := k.uri.Parse(text); err != nil {
		return nil, err
	}
	path, _ := k.uri.GetQueryAttribute("module-path", false)
	if !filepath.IsAbs(path) || k.attribute("object")+k.attribute("id") == "" {
		return nil, errors.New("write it as 'pkcs11:token=TOKEN;object=KEY?module-path=/full/path.so&pin-source=/full/path', in quotes")
	}
	k.module = pkcs11.New(path)
	if k.module == nil {
		return nil, fmt.Errorf("%s cannot be loaded as a PKCS #11 module", path)
	}
	err := k.module.Initialize()
	if err == nil {
		err = k.logIn()
	}
	if err != nil {
		k.close()
		return nil, err
	}
	return k, nil
}

func (k *tokenKey) attribute(name string) string {
	value, _ := k.uri.GetPathAttribute(name, false)
	return value
}

func (k *tokenKey) findToken() (slot uint, token pkcs11.TokenInfo, err error) {
	slots, err := k.module.GetSlotList(true)
	if err != nil {
		return 0, token, err
	}
	found := 0
	for _, id := range slots {
		t, err := k.module.GetTokenInfo(id)
		if err == nil && k.fits(id, t) {
			slot, token = id, t
			found++
		}
	}
	if found != 1 {
		err = fmt.Errorf("%d tokens fit the URI; name one with token= or serial=", found)
	}
	return slot, token, err
}

// fits reports whether a token is initialized, and has each attribute that the URI names.
func (k *tokenKey) fits(slot uint, t pkcs11.TokenInfo) bool {
	for name, value := range map[string]string{
		"token":        t.Label,
		"serial":       t.SerialNumber,
		"manufacturer": t.ManufacturerID,
		"model":        t.Model,
		"slot-id":      strconv.FormatUint(uint64(slot), 10),
	} {
		if wanted := k.attribute(name); wanted != "" && wanted != value {
			return false
		}
	}
	return t.Flags&pkcs11.CKF_TOKEN_INITIALIZED != 0
}

// openSession prefers a read-only session, which is enough to sign, and is all that a
// write-protected token gives. AWS CloudHSM refuses one, with no more than CKR_FUNCTION_FAILED.
func (k *tokenKey) openSession(slot uint) (pkcs11.SessionHandle, error) {
	session, readOnlyErr := k.module.OpenSession(slot, pkcs11.CKF_SERIAL_SESSION)
	if readOnlyErr == nil {
		return session, nil
	}
	session, err := k.module.OpenSession(slot, pkcs11.CKF_SERIAL_SESSION|pkcs11.CKF_RW_SESSION)
	if err != nil {
		return 0, fmt.Errorf("the token opens neither a read-only session (%w) nor a read-write one (%w)", readOnlyErr, err)
	}
	return session, nil
}

func (k *tokenKey) logIn() error {
	slot, token, err := k.findToken()
	if err != nil {
		return err
	}
	k.session, err = k.openSession(slot)
	if err != nil {
		return err
	}
	if token.Flags&pkcs11.CKF_LOGIN_REQUIRED == 0 {
		return nil
	}
	pin := os.Getenv("DEEDLOG_PKCS11_PIN")
	if k.uri.HasPIN() {
		pin, err = k.uri.GetPIN()
		if err != nil {
			return err
		}
		pin = strings.TrimRight(string(usertext.Decode([]byte(pin))), "\r\n")
	}
	switch {
	case pin == "":
		return errors.New("the token needs a PIN; name its file with pin-source= in the URI, or set DEEDLOG_PKCS11_PIN")
	case token.Flags&pkcs11.CKF_USER_PIN_FINAL_TRY != 0: // a server would try again each minute
		return errors.New("one more wrong PIN would lock the token, so none is tried; log in once with another tool")
	}
	return k.module.Login(k.session, pkcs11.CKU_USER, pin)
}

func (k *tokenKey) find(class uint, what string) (pkcs11.ObjectHandle, error) {
	template := []*pkcs11.Attribute{pkcs11.NewAttribute(pkcs11.CKA_CLASS, class)}
	for name, kind := range map[string]uint{"object": pkcs11.CKA_LABEL, "id": pkcs11.CKA_ID} {
		if value := k.attribute(name); value != "" {
			template = append(template, pkcs11.NewAttribute(kind, value))
		}
	}
	if err := k.module.FindObjectsInit(k.session, template); err != nil {
		return 0, err
	}
	found, _, err := k.module.FindObjects(k.session, 2)
	finalErr := k.module.FindObjectsFinal(k.session) // also after a failure, since it ends the search
	if err != nil {
		return 0, err
	}
	if finalErr != nil {
		return 0, finalErr
	}
	if len(found) != 1 {
		return 0, fmt.Errorf("the token has no %s key that fits the URI, or several; name one with object= or id=", what)
	}
	return found[0], nil
}

func (k *tokenKey) describe(context.Context) (key format.PublicKey, uri string, err error) {
	object, err := k.find(pkcs11.CKO_PUBLIC_KEY, "public")
	if err != nil {
		return key, "", err
	}
	wanted := []*pkcs11.Attribute{{Type: pkcs11.CKA_KEY_TYPE}, {Type: pkcs11.CKA_EC_POINT}}
	values, err := k.module.GetAttributeValue(k.session, object, wanted)
	if errors.Is(err, pkcs11.Error(pkcs11.CKR_ATTRIBUTE_TYPE_INVALID)) {
		return key, "", nil // it is on no curve
	}
	if err != nil {
		return key, "", err
	}
	// The point is in an OCTET STRING, which some modules leave out.
	point := values[1].Value
	if len(point) != ed25519.PublicKeySize && len(point) != 65 {
		_, _ = asn1.Unmarshal(values[1].Value, &point) // what is neither gives no key below
	}
	isEdwards := bytes.Equal(values[0].Value, pkcs11.NewAttribute(0, uint(ckkEdwards)).Value)
	if isEdwards {
		return format.NewPublicKey(ed25519.PublicKey(point)), k.text, nil
	}
	if public, err := ecdsa.ParseUncompressedPublicKey(elliptic.P256(), point); err == nil {
		key = format.NewPublicKey(public)
	}
	return key, k.text, nil
}

func (k *tokenKey) sign(_ context.Context, algorithm string, message []byte) ([]byte, error) {
	object, err := k.find(pkcs11.CKO_PRIVATE_KEY, "private")
	if err != nil {
		return nil, err
	}
	mechanism := uint(ckmEdDSA)
	if algorithm == format.ECDSAP256 {
		digest := sha256.Sum256(message)
		mechanism = pkcs11.CKM_ECDSA
		message = digest[:]
	}
	if err := k.module.SignInit(k.session, []*pkcs11.Mechanism{pkcs11.NewMechanism(mechanism, nil)}, object); err != nil {
		return nil, err
	}
	sig, err := k.module.Sign(k.session, message)
	if err == nil && mechanism == pkcs11.CKM_ECDSA {
		return toDER(sig)
	}
	return sig, err
}

func (k *tokenKey) close() {
	_ = k.module.Finalize() // which also ends the session
	k.module.Destroy()
}
