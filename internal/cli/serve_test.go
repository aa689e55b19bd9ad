package cli

import (
	"crypto/tls"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"sourcebacklog/internal/wire"
	"sourcebacklog/test/support/fake/certs"
)

// serving starts serve on the config in the working folder, and points the API commands at it.
func serving(t *testing.T) {
	url, token := linkIn(t, background(t, "serve --listen 127.0.0.1:0")())
	t.Setenv(apiVariable, strings.TrimSuffix(url, "/"))
	t.Setenv(tokenVariable, token)
}

func fetch(t *testing.T, client *http.Client, url, token string) (status int, body string) {
	t.Helper()
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := client.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	data, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(data)
}

func TestWhatNodesPushIsWhatGetShows(t *testing.T) {
	isolate(t)
	write(t, defaultConfig, `
processors: [{id: jet, pushed: true, nodes: [a], alarm: {records: 2000}}]
connectors: [{id: flow, processors: [jet], queues: [{id: buffer, pushed: true}]}]`)
	serving(t)
	run(t, "get jet").expect(t, exitFailed, "UNKNOWN")

	run(t, "push jet --node a --records 1,025 --bytes 2000 --exact").expect(t, exitOK)
	run(t, "get jet").expect(t, exitOK, "BEHIND 1,025 1.95 KB")
	runWithInput(t, "\uFEFF"+`{"backlog": {"recordCount": 1000}}`, "push", "jet", "--node", "b").expect(t, exitOK)
	run(t, "get").expect(t, exitAlarm, "jet pushed BEHIND >=2,025", "flow connector BEHIND >=2,025", "jet: CRITICAL: records 2,025 is above 2,000")
	run(t, "push jet --node b --error stuck").expect(t, exitOK)
	run(t, "get jet").expect(t, exitFailed, "1 MISSING", "stuck")
	run(t, "push jet --node b --delete").expect(t, exitOK)
	run(t, "push flow --queue buffer --node a --flowfiles 7").expect(t, exitOK)
	run(t, "get flow").expect(t, exitOK, "BEHIND 1,025", "7 queued")

	runWithInput(t, `{"backlog": {"recordCount": -1}}`, "push", "jet", "--node", "a").expect(t, exitFailed, "negative")
	runWithInput(t, `{"backlog": `, "push", "jet", "--node", "a").expect(t, exitUsage, "not JSON")

	run(t, "mute flow --for 2h").expect(t, exitOK, "flow is muted until", "Its processors still alert")
	run(t, "get flow").expect(t, exitOK, "muted until")
	run(t, "mute flow --off").expect(t, exitOK)
	if o := run(t, "get flow"); strings.Contains(o.stdout, "muted") {
		t.Error(o.stdout)
	}

	run(t, "mute --match name=fl* --for 2h").expect(t, exitOK, "nothing that you may mute matches", "Silenced 0 components")
	made := run(t, "mute --match name=fl.* --match type=connector --for 2h --reason upgrade").expect(t, exitOK, "Silenced 1 component until")
	_, end, _ := strings.Cut(strings.TrimSpace(made.stdout), "To end it: backlog ")
	run(t, "get flow").expect(t, exitOK, "muted until")
	run(t, "mute --list").expect(t, exitOK, "name=fl.* type=connector", "token:", "upgrade")
	run(t, "mute flow --off").expect(t, exitOK, "a silence covers it", end)
	run(t, "%s", end).expect(t, exitOK, "has ended")
	run(t, "mute flow --list").expect(t, exitOK, "no mutes or silences")
}

func TestGetMeasuresAfreshAndPeekGoesThroughTheAPI(t *testing.T) {
	isolate(t)
	address, behind, _ := broker(t)
	write(t, defaultConfig, "sources: {main: {type: kafka, brokers: %q}}\nprocessors: [{id: p, source: main, group: %s}, {id: sink}]", address, behind)
	serving(t)
	run(t, "get p --fresh --parts").expect(t, exitOK, "BEHIND 6 600 bytes", "Parts of p", "BEHIND 3 300 bytes")
	run(t, "get sink").expect(t, exitFailed, "reports no backlog")
	if got := decoded[wire.Messages](t, run(t, "peek p -n 2 --json --api %s", os.Getenv(apiVariable)).expect(t, exitOK).stdout); len(got.Messages) != 2 {
		t.Errorf("%+v", got)
	}
}

func TestATokenFromTheTokenCommandGetsInWithOnlyItsActions(t *testing.T) {
	isolate(t)
	made := run(t, "token jet --actions report --components jet-*").expect(t, exitOK)
	words := strings.Fields(made.stderr)
	token := words[len(words)-1]
	if strings.Contains(made.stdout, token) {
		t.Fatal("the config's lines hold the token")
	}
	write(t, defaultConfig, "processors: [{id: jet-job, pushed: true}]%s", made.stdout)
	write(t, "token", "%s\n", token)
	serving(t)
	if os.Getenv(tokenVariable) != "" {
		t.Error("serve made a token, though the config has an access block")
	}
	t.Setenv(tokenVariable, "wrong")
	run(t, "push jet-job --node a --records 1").expect(t, exitFailed, wire.CodeUnauthenticated)
	run(t, "push jet-job --node a --records 1 --token-from file:token").expect(t, exitOK)
	run(t, "get jet-job --token-from file:token").expect(t, exitFailed, "WRITE")
}

func TestServeGivesThePageAndTheAPIOverTLS(t *testing.T) {
	isolate(t)
	identity := certs.New("serve")
	write(t, "cert.pem", "%s", identity.CertPEM)
	write(t, "key.pem", "%s", identity.KeyPEM)
	write(t, defaultConfig, "processors: [{id: sink}]")
	url, token := linkIn(t, background(t, "serve --listen 127.0.0.1:0 --tls-cert cert.pem --tls-key key.pem")())
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: identity.Pool()}}}
	for path, want := range map[string]string{"/": "<html", "/processors": `"sink"`} {
		if status, body := fetch(t, client, url+path, token); status != http.StatusOK || !strings.Contains(body, want) {
			t.Errorf("%s%s gave %d %s", url, path, status, body)
		}
	}
	run(t, "serve --listen %s", strings.TrimPrefix(url, "https://")).expect(t, exitFailed, "--listen chooses another address")
}

func TestUISignsThePagesCallsWithTheUsersCredentials(t *testing.T) {
	isolate(t)
	gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, r.URL.Path+" "+r.Header.Get("Authorization"))
	}))
	defer gateway.Close()
	url, token := linkIn(t, background(t, "ui --api %s/v1", gateway.URL)())
	if _, body := fetch(t, http.DefaultClient, url+"/processors", token); !strings.HasPrefix(body, "/v1/processors AWS4-HMAC-SHA256 Credential=test/") {
		t.Errorf("the gateway saw %s", body)
	}
	if status, _ := fetch(t, http.DefaultClient, url+"/processors", ""); status != http.StatusUnauthorized {
		t.Errorf("without the token: %d", status)
	}
	if _, body := fetch(t, http.DefaultClient, url+"/", ""); !strings.Contains(body, "<html") {
		t.Errorf("the page is %s", body)
	}
}

func TestCheckAndGetFilterByLabelAndSayWhichRulesAndReceiversApply(t *testing.T) {
	isolate(t)
	address, behind, drained := broker(t)
	write(t, defaultConfig, `
sources: {main: {type: kafka, brokers: %q, discover: true}}
rules: [{labels: {team: search}}, {match: {name: %s}, labels: {team: payments}}]
notify: [{type: slack, url: "env:UNSET", match: {labels: {team: payments}}}]`, address, behind)
	serving(t)
	for tries := 0; tries < 3000 && run(t, "get main.%s", behind).code != exitOK; tries++ {
		time.Sleep(20 * time.Millisecond)
	}
	for _, command := range []string{"check", "get --fresh"} {
		o := run(t, "%s --label team=payments", command).expect(t, exitOK, "LABELS", "team=payments", "rules: rules[0], rules[1]; receivers: slack")
		if strings.Contains(o.stdout, drained) {
			t.Error(o.stdout)
		}
		run(t, "%s main.%s", command, drained).expect(t, exitOK, "rules: rules[0]; receivers: none under notify")
		run(t, "%s --label team=nobody", command).expect(t, exitFailed, "nothing has the labels team=nobody")
		run(t, "%s --label team", command).expect(t, exitUsage, "NAME=VALUE")
	}
}

func TestADamagedDataFileIsNamedInOneLineAndKept(t *testing.T) {
	isolate(t)
	write(t, "backlog.yaml", "processors: [{id: jet, pushed: true}]")
	write(t, "backlog.db", "half of a data fi")
	o := run(t, "serve --listen 127.0.0.1:0 --data .").expect(t, exitFailed, "backlog.db is damaged", "move it away")
	if kept, _ := os.ReadFile("backlog.db"); strings.Count(o.stderr, "\n") != 1 || string(kept) != "half of a data fi" {
		t.Errorf("it printed %q, and left %q", o.stderr, kept)
	}
}

func TestGetAndPeekTakeTheNameThatThePageShows(t *testing.T) {
	isolate(t)
	address, behind, _ := broker(t)
	write(t, defaultConfig, `
sources: {main: {type: kafka, brokers: %q, discover: true}}
processors: [{id: a, name: Twin, pushed: true}, {id: b, name: Twin, pushed: true}, {id: jet, name: "Jet job/1", pushed: true}]`, address)
	serving(t)
	for tries := 0; tries < 3000 && run(t, "get %s", behind).code != exitOK; tries++ {
		time.Sleep(20 * time.Millisecond)
	}
	for _, command := range []string{"get", "check"} {
		run(t, "%s %s --topics", command, behind).expect(t, exitOK, "main."+behind+" kafka BEHIND 6", "Topics of main."+behind, behind+" BEHIND 6 600 bytes")
	}
	run(t, "peek %s --part 1 --api %s", behind, os.Getenv(apiVariable)).expect(t, exitOK, behind+"/1 at", "3 of the 10 asked for: no more can be delivered now from part 1")
	run(t, "peek %s --part 7", behind).expect(t, exitFailed, `part "7"`)
	run(t, "push jet --node a --records 5").expect(t, exitOK)
	runWithInput(t, "", "get", "Jet job/1").expect(t, exitOK, "jet Jet job/1 pushed BEHIND")
	run(t, "get Twin").expect(t, exitFailed, "give one of their ids: a, b")
	run(t, "get ../x").expect(t, exitFailed, "no processor or connector has the name")
}

func TestOffATerminalServeNamesItsTokensFileAndNotTheToken(t *testing.T) {
	isolate(t)
	write(t, defaultConfig, "processors: [{id: sink}]")
	line := background(t, "serve --listen 127.0.0.1:0 --data kept")()
	url, token := linkIn(t, line)
	if strings.Contains(line, token) {
		t.Errorf("the token is in %q", line)
	}
	if file := filepath.Join("kept", "token"); !strings.HasSuffix(line, file) {
		t.Errorf("%q does not name %s", line, file)
	}
	if status, body := fetch(t, http.DefaultClient, url+"/processors", token); status != http.StatusOK {
		t.Errorf("the file's token got %d %s", status, body)
	}
}

func TestAKeyGivenInPlaceOfItsPathIsNotRepeated(t *testing.T) {
	isolate(t)
	write(t, "backlog.yaml", "processors: [{id: a}]")
	key := "-----BEGIN PRIVATE KEY-----\nhunter2\n-----END PRIVATE KEY-----"
	o := runWithInput(t, "", "serve", "--tls-cert=cert.pem", "--tls-key="+key).expect(t, exitUsage, "file:cert.pem", "file:…")
	if strings.Contains(o.stderr, "hunter2") {
		t.Errorf("the error repeats the key: %s", o.stderr)
	}
}
