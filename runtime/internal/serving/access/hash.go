package access

import "crypto/sha256"

// FindHash returns the client whose token has a SHA-256, which is all that a client of assisted mode shows.
func (f *File) FindHash(hash [sha256.Size]byte) (Client, bool) {
	if f == nil {
		return Client{}, false
	}
	f.refresh()
	client, found := f.list.Load().byHash[hash]
	return client, found
}
