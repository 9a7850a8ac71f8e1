// Package console serves the browser console: static files, embedded in the binary, that call the REST API with the
// key that their user types. The files themselves need no key and hold no user data.
package console

import (
	"embed"
	"encoding/json"
	"net/http"
)

//go:embed static
var static embed.FS

// policy lets the page load its own files and call its own server. With no Trusted Types policy, the browser refuses to
// parse any string as markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// Suggestion is a timeline worth a look. It is served without a key, so only invented accounts belong in one.
type Suggestion struct {
	User string `json:"user"`
	Note string `json:"note"`
	// ThreadAuthor and ThreadID name a post whose thread to open instead, if any.
	ThreadAuthor string `json:"threadAuthor"`
	ThreadID     string `json:"threadId"`
	// Author and ID name a post to explain, if any.
	Author string `json:"author"`
	ID     string `json:"id"`
}

// Register adds the page at / and its files under /console/.
func Register(mux *http.ServeMux, suggestions []Suggestion) {
	handle := func(pattern string, serve http.HandlerFunc) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Security-Policy", policy)
			w.Header().Set("X-Content-Type-Options", "nosniff")
			w.Header().Set("Referrer-Policy", "no-referrer")
			w.Header().Set("Cache-Control", "no-cache")
			serve(w, r)
		})
	}
	handle("GET /{$}", func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, static, "static/index.html") })
	handle("GET /console/{file}", func(w http.ResponseWriter, r *http.Request) {
		http.ServeFileFS(w, r, static, "static/"+r.PathValue("file"))
	})
	handle("GET /console/suggestions.json", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(append([]Suggestion{}, suggestions...)) // the caller has gone
	})
}
