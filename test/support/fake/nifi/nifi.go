// Package nifi is a stand-in for the few routes of Apache NiFi's REST API that the product calls.
// Its shapes, status codes and limits follow NiFi 2.11's source. It serves HTTPS on loopback.
package nifi

import (
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"time"

	"sourcebacklog/test/support/fake/certs"
)

// TokenLifetime is that of NiFi's single-user login.
const TokenLifetime = 8 * time.Hour

const tokenCookie = "__Secure-Authorization-Bearer"

// Model is what the server holds. Change it through Server.Update.
type Model struct {
	// Passwords are by user name. With none, the server has no login provider.
	Passwords map[string]string
	// Tokens are those that it accepts. A login adds one; remove it to have it expire.
	Tokens map[string]bool
	// Denied makes every route whose path holds this text answer 403, and hides those components in listings.
	Denied string

	// Cluster is nil for a NiFi that runs alone.
	Cluster *Cluster

	Queues                 map[string]*Queue
	Processors, Connectors map[string]*Processor
	// Parameters and Inherited are the parameter context of the one process group. With Parameters nil, it has none.
	Parameters, Inherited map[string]string
	// BacklogRequests are those that have not been deleted.
	BacklogRequests map[string]*BacklogRequest
	// Listings are the listing requests that have not been deleted.
	Listings map[string]*Listing
	// Requests are those served so far, as "GET /nifi-api/...".
	Requests []string
}

// Server is safe for concurrent use.
type Server struct {
	URL string
	// Identity is the server's certificate, and Client the one client certificate that it accepts.
	Identity, Client certs.Identity

	http  *httptest.Server
	mu    sync.Mutex
	model Model
}

// Start serves an empty flow until Close.
func Start() *Server { return StartAs("127.0.0.1") }

// StartAs is Start with a certificate for that host. Like NiFi, the server refuses a request for any other.
func StartAs(host string) *Server {
	s := &Server{Identity: certs.NewFor("nifi", host), Client: certs.New("backlog"), model: Model{
		Passwords: map[string]string{}, Tokens: map[string]bool{},
		Queues: map[string]*Queue{}, Processors: map[string]*Processor{}, Listings: map[string]*Listing{},
		Connectors: map[string]*Processor{}, BacklogRequests: map[string]*BacklogRequest{},
	}}
	routes := s.model.routes()
	s.http = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if asked, _, _ := net.SplitHostPort(r.Host); asked != host {
			w.Header().Set("Content-Type", "text/html")
			w.WriteHeader(http.StatusBadRequest)
			fmt.Fprint(w, "<html><h2>HTTP ERROR 400 Invalid SNI</h2></html>")
			return
		}
		s.Update(func(m *Model) {
			m.Requests = append(m.Requests, r.Method+" "+r.URL.Path)
			routes.ServeHTTP(w, r)
		})
	}))
	s.http.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	s.http.TLS = &tls.Config{Certificates: []tls.Certificate{s.Identity.Certificate}, ClientAuth: tls.VerifyClientCertIfGiven, ClientCAs: s.Client.Pool()}
	s.http.StartTLS()
	s.URL = s.http.URL
	return s
}

// Close stops the server. It may be called twice.
func (s *Server) Close() { s.http.Close() }

// Update calls f, which may read or change the model, between requests.
func (s *Server) Update(f func(*Model)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f(&s.model)
}

func (m *Model) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /nifi-api/access/token", m.login)
	for pattern, handler := range map[string]http.HandlerFunc{
		"GET /nifi-api/flow/connections/{id}/status":                       m.connectionStatus,
		"POST /nifi-api/flowfile-queues/{id}/listing-requests":             m.createListing,
		"GET /nifi-api/flowfile-queues/{id}/listing-requests/{listing}":    m.listing,
		"DELETE /nifi-api/flowfile-queues/{id}/listing-requests/{listing}": m.listing,
		"GET /nifi-api/processors/{id}":                                    m.processor,
		"GET /nifi-api/processors/{id}/state":                              m.state,
		"GET /nifi-api/flow/cluster/summary":                               m.clusterSummary,
		"GET /nifi-api/flow/process-groups/root/status":                    m.groupStatus,
		"GET /nifi-api/flow/connectors":                                    m.connectors,
		"GET /nifi-api/process-groups/group":                               m.group,
		"GET /nifi-api/parameter-contexts/context":                         m.parameterContext,
		"GET /nifi-api/connectors/{id}":                                    m.processor,
		"POST /nifi-api/processors/{id}/backlog-requests":                  m.createBacklogRequest,
		"POST /nifi-api/connectors/{id}/backlog-requests":                  m.createBacklogRequest,
		"/nifi-api/processors/{id}/backlog-requests/{request}":             m.backlogRequest,
		"/nifi-api/connectors/{id}/backlog-requests/{request}":             m.backlogRequest,
	} {
		mux.HandleFunc(pattern, m.guard(handler))
	}
	return mux
}

func (m *Model) guard(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_, noCookie := r.Cookie(tokenCookie)
		switch token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "); {
		case len(r.TLS.VerifiedChains) == 0 && !m.Tokens[token]:
			http.Error(w, "Unauthorized "+token, http.StatusUnauthorized)
		case noCookie == nil && r.Method != http.MethodGet:
			http.Error(w, "The CSRF token is missing", http.StatusForbidden)
		case m.denies(r.URL.Path):
			http.Error(w, "No policy allows this.", http.StatusForbidden)
		default:
			if r.Method != http.MethodGet && m.connected() && m.Cluster.Failing {
				m.Cluster.Reconnects++
			}
			next(w, r)
		}
	}
}

func (m *Model) login(w http.ResponseWriter, r *http.Request) {
	switch password, known := m.Passwords[r.PostFormValue("username")]; {
	case len(m.Passwords) == 0:
		http.Error(w, "There is no login provider.", http.StatusConflict)
	case !known || password != r.PostFormValue("password"):
		http.Error(w, "Wrong username or password.", http.StatusBadRequest)
	default:
		now := time.Now()
		claims := fmt.Appendf(nil, `{"jti":"%d","iat":%d,"exp":%d}`, len(m.Requests), now.Unix(), now.Add(TokenLifetime).Unix())
		token := "e30." + base64.RawURLEncoding.EncodeToString(claims) + ".unsigned"
		m.Tokens[token] = true
		http.SetCookie(w, &http.Cookie{Name: tokenCookie, Value: token, Path: "/", Secure: true})
		w.WriteHeader(http.StatusCreated)
		fmt.Fprint(w, token)
	}
}

type object = map[string]any

func writeJSON(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the client has gone
}

// find returns the entry that a path value names, or answers 404 and returns nil.
func find[T any](w http.ResponseWriter, r *http.Request, entries map[string]*T, name string) *T {
	entry := entries[r.PathValue(name)]
	if entry == nil {
		http.Error(w, "Nothing has the id "+r.PathValue(name), http.StatusNotFound)
	}
	return entry
}
