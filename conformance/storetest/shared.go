package storetest

import "github.com/craft-cloud/craft-cloud/core"

var sharedPromises = []promise[[2]core.MetaStore]{
	{"what one process wrote, the other reads at once", writesAreShared},
	{"of a switch of blob store and a racing pack, one wins", switchRacesPack},
	{"a commit ends the other's waits", commitEndsWaits},
	{"a new epoch ends the other's waits", epochEndsWaits},
}

// writesAreShared reads before each write too, so that a stale cache would show.
func writesAreShared(t T, stores [2]core.MetaStore) {
	writer := newFixture(t, stores[0], "ana")
	reader := *writer
	reader.store = stores[1]

	reader.wantNodes()
	file := writer.file(writer.space.Root, "a")
	reader.space.Head = writer.commit(file)
	reader.wantNodes(file)

	entries := newEntries(core.BlobChunk, "blob", 1)
	reader.wantBlobs(core.BlobChunk, blobIDs(entries), nil)
	reader.wantBlobs(core.BlobChunk, blobIDs(entries), writer.upload(entries))

	reader.wantSignIn(writer.device)
	must(t, writer.store.RevokeDevice(t.Context(), writer.device.ID, second(2)))
	reader.wantNoSignIn(writer.device.Token)
}

func objectsAreShared(t T, backends [2]core.BlobBackend) {
	for i, writer := range backends {
		reader, data := backends[1-i], noise(100+i)
		read := make([]byte, len(data))
		wantError(t, "Get before the other's Put", reader.Get(t.Context(), someKey, 0, read), core.ErrNotFound)
		must(t, writer.Put(t.Context(), someKey, data))
		must(t, reader.Get(t.Context(), someKey, 0, read))
		wantEqual(t, "the object", read, data)
		must(t, writer.Delete(t.Context(), someKey))
		wantError(t, "Get after the other's Delete", reader.Get(t.Context(), someKey, 0, read), core.ErrNotFound)
	}
}
