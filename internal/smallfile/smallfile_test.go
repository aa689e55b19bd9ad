//go:build unix

package smallfile

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

func fileOfSize(t *testing.T, size int64) string {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.Truncate(path, size); err != nil {
		t.Fatal(err)
	}
	return path
}

func fifo(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "fifo")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func fifoWithWriter(t *testing.T) (path string, writer *os.File) {
	path = fifo(t)
	writer, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { writer.Close() })
	return path, writer
}

func TestAFileUpToTheLimitIsReadWhole(t *testing.T) {
	for _, size := range []int64{0, 4 << 20} {
		if data, err := Read(fileOfSize(t, size)); err != nil || int64(len(data)) != size {
			t.Errorf("read %d of %d bytes, with the error %v", len(data), size, err)
		}
	}
}

func TestAFileThatIsTooLargeOrDoesNotEndIsAnError(t *testing.T) {
	const tooLarge = "it is larger than the limit of 4 MiB"
	silent, _ := fifoWithWriter(t)
	for path, cause := range map[string]string{
		fileOfSize(t, 4<<20+1): tooLarge,
		fileOfSize(t, 8<<30):   tooLarge,
		"/dev/zero":            tooLarge,
		fifo(t):                "it is a pipe that nothing writes to",
		silent:                 "it did not end within 500ms",
		t.TempDir():            "is a directory",
	} {
		_, err := read(path, 500*time.Millisecond)
		if want := "read " + path + ": " + cause; fmt.Sprint(err) != want {
			t.Errorf("the error is %v, want %s", err, want)
		}
	}
}

func TestAPipeWithASlowWriterIsReadToItsEnd(t *testing.T) {
	path, writer := fifoWithWriter(t)
	go func() {
		defer writer.Close()
		for _, piece := range []string{"first ", "second"} {
			time.Sleep(200 * time.Millisecond)
			fmt.Fprint(writer, piece)
		}
	}()
	if data, err := Read(path); err != nil || string(data) != "first second" {
		t.Errorf("read %q, with the error %v", data, err)
	}
}
