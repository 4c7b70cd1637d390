// Command shop is the API of the support example. A customer sees only their own orders.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"slices"
	"strconv"
	"sync"
)

type order struct {
	ID     int    `json:"id"`
	Item   string `json:"item"`
	Status string `json:"status"`
}

func main() {
	address := flag.String("listen", "127.0.0.1:8099", "the address to serve on")
	flag.Parse()
	var mu sync.Mutex
	byToken := map[string][]order{
		"Bearer customer-1": {{101, "lamp", "shipped"}, {102, "kettle", "open"}},
		"Bearer customer-2": {{201, "kettle", "open"}},
	}
	route := func(pattern string, answer func(orders []order, id string) (int, any)) {
		http.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			mu.Lock()
			defer mu.Unlock()
			status, body := http.StatusUnauthorized, any("unknown token")
			if orders, known := byToken[r.Header.Get("Authorization")]; known {
				status, body = answer(orders, r.PathValue("id"))
			}
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(status)
			_ = json.NewEncoder(w).Encode(body) // the client may have left
		})
	}
	route("GET /orders", func(orders []order, _ string) (int, any) { return http.StatusOK, orders })
	route("POST /orders/{id}/cancel", func(orders []order, id string) (int, any) {
		at := slices.IndexFunc(orders, func(o order) bool { return strconv.Itoa(o.ID) == id })
		switch {
		case at < 0:
			return http.StatusNotFound, "no such order"
		case orders[at].Status == "shipped":
			return http.StatusConflict, "it has shipped"
		}
		orders[at].Status = "cancelled"
		return http.StatusOK, orders[at]
	})
	listener, err := net.Listen("tcp", *address)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(listener.Addr())
	log.Fatal(http.Serve(listener, nil))
}
