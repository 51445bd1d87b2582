package vault

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"

	"github.com/hecc/hecc/runtime/hint"
	"github.com/hecc/hecc/runtime/internal/common/atomicfile"
	"github.com/hecc/hecc/runtime/internal/common/cli"
	"github.com/hecc/hecc/runtime/internal/route"
	"github.com/hecc/hecc/runtime/internal/serving/access"
	"github.com/hecc/hecc/runtime/internal/serving/fair"
	"github.com/hecc/hecc/runtime/internal/serving/protocol"
	"github.com/hecc/hecc/runtime/internal/weights/sealed"
)

const (
	sealedFile  = "secrets.sealed"
	sealedLabel = "weights key and token"
)

var (
	// ErrWrongKey refuses whoever does not hold the key of the weights.
	ErrWrongKey = hint.Add(errors.New("this is not the key of the server's weights"),
		`use the key that "enclave encrypt" made for the file that the server has`)
	// ErrNotProvisionable refuses to provision a server that has no use for it.
	ErrNotProvisionable = hint.Add(errors.New("this server has no encrypted weights in an enclave, and takes no key"),
		`give it the file that "enclave encrypt" wrote`)
)

// Provision takes the key of the weights, a token and a list of clients, and seals them. The key is the owner's
// credential: nothing changes unless it decrypts the weights whose hash is in the server's code.
// Provisioning again replaces the token and the list.
func (v *Vault) Provision(ctx context.Context, secrets protocol.Secrets, disk atomicfile.Gate) error {
	if !v.provisionable {
		return ErrNotProvisionable
	}
	if secrets.WeightsKey == nil && secrets.Clients != nil {
		// By this answer an owner learns that the enclave knows lists, before it sends one.
		return route.Refuse(http.StatusBadRequest, route.NoKey, "a list of clients must come with the key of the weights")
	}
	key, err := sealed.ParseKey(secrets.WeightsKey)
	if err != nil {
		return ErrWrongKey
	}
	// This comes before the lock, so that strangers cannot keep the owner waiting.
	if err := disk(func() error { return v.recognise(key) }); err != nil {
		return err
	}
	next, err := contentsOf(key, secrets)
	if err != nil {
		return route.Bad(err)
	}
	defer fair.Pin(ctx)()
	select {
	case v.changing <- struct{}{}:
		defer func() { <-v.changing }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if held := v.held.Load(); held == nil {
		var file *os.File
		if file, err = os.Open(v.config.Weights); err != nil {
			return err
		}
		defer v.closeUnlessHeld(file)
		err = blame(v.load(ctx, next, file, file))
	} else {
		next.weights, next.file, err = held.weights, held.file, v.recognise(key)
	}
	if err == nil {
		err = v.seal(secrets)
	}
	if err == nil {
		v.held.Store(next)
	}
	return err
}

// recognise is a cheap test of a key: against the one that is held, or else the file's header.
func (v *Vault) recognise(key *sealed.Key) error {
	held := v.held.Load()
	switch {
	case held == nil:
		file, err := os.Open(v.config.Weights)
		if err != nil {
			return err
		}
		defer cli.Close(file)
		_, err = sealed.NewReader(file, key)
		return blame(err)
	case same(key.Bytes(), held.key.Bytes()):
		return nil
	}
	return ErrWrongKey
}

// WeightsError says that the weights file is at fault.
type WeightsError struct{ error }

func (e WeightsError) Unwrap() error { return e.error }

// blame lays an error in reading the weights at the door of the key or of the file.
func blame(err error) error {
	switch {
	case errors.Is(err, sealed.ErrWrongKey):
		return ErrWrongKey
	case err != nil:
		return WeightsError{err}
	}
	return nil
}

func (v *Vault) seal(secrets protocol.Secrets) error {
	plain, err := json.Marshal(secrets)
	if err != nil {
		return err
	}
	box, err := v.config.Enclave.Seal(sealedLabel, plain)
	if err != nil {
		return err
	}
	return atomicfile.Write(filepath.Join(v.config.State, sealedFile), atomicfile.Options{Private: true}, func(w io.Writer) error {
		_, err := w.Write(box)
		return err
	})
}

func (v *Vault) unseal() (*contents, error) {
	file, err := os.Open(filepath.Join(v.config.State, sealedFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("the enclave has never been given the key of its weights")
	} else if err != nil {
		return nil, err
	}
	defer cli.Close(file)
	box, err := io.ReadAll(io.LimitReader(file, 2*protocol.MaxSecrets))
	if err != nil {
		return nil, err
	}
	plain, err := v.config.Enclave.Unseal(sealedLabel, box)
	if err != nil {
		return nil, err
	}
	var secrets protocol.Secrets
	if err := json.Unmarshal(plain, &secrets); err != nil {
		return nil, err
	}
	key, err := sealed.ParseKey(secrets.WeightsKey)
	if err != nil {
		return nil, err
	}
	return contentsOf(key, secrets)
}

func contentsOf(key *sealed.Key, secrets protocol.Secrets) (*contents, error) {
	c := &contents{key: key, token: secrets.Token}
	if secrets.Clients == nil {
		return c, nil
	}
	list, err := access.Parse(secrets.Clients)
	c.clients = list.Find
	return c, err
}
