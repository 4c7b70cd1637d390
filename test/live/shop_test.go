//go:build live && unix

package live_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

type customer struct {
	name, country, plan string
	joined              time.Time
	credit              int
}

type order struct {
	ID       int    `json:"order_id"`
	Customer int    `json:"customer_id"`
	Placed   string `json:"placed_at"`
	Status   string `json:"status"`
	Total    int    `json:"total"`
	Shipping struct {
		City   string `json:"city"`
		Method string `json:"method"`
	} `json:"shipping"`
	Items []item `json:"items"`
}

type item struct {
	Product  string `json:"product"`
	Quantity int    `json:"quantity"`
}

// shop is made-up data in two files: a spreadsheet's export, and an API's answer.
type shop struct {
	customers []customer // each one's id is its place, from 1
	orders    []order
}

func newShop() (s shop) {
	r := rand.New(rand.NewPCG(1, 2))
	oneOf := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	day := func(year int) time.Time { return time.Date(year, 1, 1+r.IntN(365), 0, 0, 0, 0, time.UTC) }
	for i, credit := range r.Perm(300) {
		s.customers = append(s.customers, customer{
			fmt.Sprintf("Shop %03d", i+1), oneOf("Spain", "Japan", "Brazil", "Kenya", "Canada"), oneOf("basic", "basic", "premium"), day(2022 + r.IntN(3)), 1000 + 25*credit,
		})
	}
	for i, total := range r.Perm(600) {
		o := order{ID: 5001 + i, Customer: 1 + r.IntN(len(s.customers)), Status: oneOf("delivered", "delivered", "pending", "cancelled"), Total: 20 + 3*total}
		o.Placed = day(2025).Add(time.Duration(r.IntN(86400)) * time.Second).Format(time.RFC3339)
		o.Shipping.City, o.Shipping.Method = oneOf("Lyon", "Porto", "Graz", "Turin"), oneOf("express", "standard", "pickup")
		for _, p := range r.Perm(5)[:1+r.IntN(3)] {
			o.Items = append(o.Items, item{[]string{"Kettle", "Lamp", "Chair", "Rug", "Clock"}[p], 1 + r.IntN(5)})
		}
		s.orders = append(s.orders, o)
	}
	return s
}

func (s shop) files() map[string]string {
	var sheet strings.Builder
	sheet.WriteString("Customer list,,,,,\n,,,,,\nCustomer ID,Name,Country,Plan,Joined,Credit Limit\n")
	for i, c := range s.customers {
		fmt.Fprintf(&sheet, "%d,%s,%s,%s,%s,\"$%d,%03d\"\n", i+1, c.name, c.country, c.plan, c.joined.Format("02/01/2006"), c.credit/1000, c.credit%1000)
	}
	answer, _ := json.MarshalIndent(map[string]any{"orders": s.orders}, "", " ") // plain data
	return map[string]string{"customers.csv": sheet.String(), "orders.json": string(answer)}
}

// sum adds up what each record gives.
func sum[T any](records []T, value func(T) int) (total int) {
	for _, record := range records {
		total += value(record)
	}
	return total
}

func count[T any](records []T, matches func(T) bool) int {
	return len(slices.DeleteFunc(slices.Clone(records), func(record T) bool { return !matches(record) }))
}

func when(condition bool, n int) int {
	if condition {
		return n
	}
	return 0
}

// top returns the key whose values add up to the most.
func top[T any](records []T, entry func(T) (string, int)) string {
	totals := map[string]int{}
	for _, record := range records {
		key, value := entry(record)
		totals[key] += value
	}
	return slices.MaxFunc(slices.Sorted(maps.Keys(totals)), func(a, b string) int { return cmp.Compare(totals[a], totals[b]) })
}

// number is the pattern of one, with or without commas.
func number(n int) string {
	return regexp.MustCompile(`\B(\d{3})$`).ReplaceAllString(strconv.Itoa(n), ",?$1")
}

// questions has the answers worked out in Go, with none of the code under test.
func (s shop) questions() []question {
	buyer := func(o order) customer { return s.customers[o.Customer-1] }
	richest := top(s.customers, func(c customer) (string, int) { return c.name, c.credit }) // its id is an answer too
	var items []item
	for _, o := range s.orders {
		items = append(items, o.Items...)
	}
	return []question{
		{"How many customers are in Japan?", number(count(s.customers, func(c customer) bool { return c.country == "Japan" }))},
		{"Which country has the most customers?", top(s.customers, func(c customer) (string, int) { return c.country, 1 })},
		{"Which customer has the highest credit limit?", strings.TrimLeft(richest, "Shop 0") + "|" + richest},
		{"How many premium customers have a credit limit above $5,000?", number(count(s.customers, func(c customer) bool { return c.plan == "premium" && c.credit > 5000 }))},
		{"How many orders were cancelled?", number(count(s.orders, func(o order) bool { return o.Status == "cancelled" }))},

		{"How many customers joined in 2023?", number(count(s.customers, func(c customer) bool { return c.joined.Year() == 2023 }))},
		{"How many customers joined before 1 July 2022?", number(count(s.customers, func(c customer) bool { return c.joined.Format(time.DateOnly) < "2022-07-01" }))},
		{"How many orders were placed in April?", number(count(s.orders, func(o order) bool { return o.Placed[5:7] == "04" }))},
		{"Which order was placed last?", top(s.orders, func(o order) (string, int) {
			placed, _ := time.Parse(time.RFC3339, o.Placed)
			return strconv.Itoa(o.ID), int(placed.Unix())
		})},
		{"What is the total value of the orders placed from October on?", number(sum(s.orders, func(o order) int { return when(o.Placed >= "2025-10", o.Total) }))},

		{"How many orders were shipped to Porto?", number(count(s.orders, func(o order) bool { return o.Shipping.City == "Porto" }))},
		{"Which shipping method is used the most?", top(s.orders, func(o order) (string, int) { return o.Shipping.Method, 1 })},
		{"To which city did order 5123 go?", s.orders[122].Shipping.City},
		{"What is the total quantity of lamps ordered?", number(sum(items, func(i item) int { return when(i.Product == "Lamp", i.Quantity) }))},
		{"Which product has the highest total quantity?", top(items, func(i item) (string, int) { return i.Product, i.Quantity })},

		{"How many orders came from customers in Kenya?", number(count(s.orders, func(o order) bool { return buyer(o).country == "Kenya" }))},
		{"What is the name of the customer who placed order 5400?", buyer(s.orders[399]).name},
		{"Which country's customers have the highest total of orders?", top(s.orders, func(o order) (string, int) { return buyer(o).country, o.Total })},
		{"How many pending orders belong to premium customers?", number(count(s.orders, func(o order) bool { return o.Status == "pending" && buyer(o).plan == "premium" }))},
		{"What is the name of the customer who spent the most?", top(s.orders, func(o order) (string, int) { return buyer(o).name, o.Total })},
	}
}
