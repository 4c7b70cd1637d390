package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"

	api "github.com/agenthost/agenthost/pluginapi"
)

const risky = "=name,n\n=1+1,-2\n@SUM(A1),0.5\n\"+49 30, <b>\",\n007,9007199254740993\n_x0041_,1\n"

func TestExportedCSVHasNoFormulas(t *testing.T) {
	d := newDesk(t, map[string]string{"t.csv": risky})
	if got := d.call("export_data", "sql", "SELECT * FROM t", "path", "out/r.csv"); got != "~/out/r.csv: wrote 5 rows" {
		t.Fatal(got)
	}
	saved, err := os.ReadFile(filepath.Join(d.dir, "out", "r.csv"))
	if want := "'=name,n\n'=1+1,-2\n'@SUM(A1),0.5\n\"'+49 30, <b>\",\n007,9007199254740993\n_x0041_,1\n"; string(saved) != want || err != nil {
		t.Errorf("got %q, %v", saved, err)
	}
}

func TestAnotherLibraryReadsAnExportedWorkbook(t *testing.T) {
	d := newDesk(t, map[string]string{"t.csv": risky})
	d.holds(d.call("export_data", "sql", "SELECT * FROM t", "path", d.dir+"/r.xlsx"), "wrote 5 rows")
	book, err := excelize.OpenFile(filepath.Join(d.dir, "r.xlsx"))
	d.must(err)
	defer book.Close()
	rows, err := book.GetRows("Sheet1")
	formula, _ := book.GetCellFormula("Sheet1", "A2")
	if got := fmt.Sprint(rows); got != "[[=name n] [=1+1 -2] [@SUM(A1) 0.5] [+49 30, <b>] [007 9007199254740993] [_x0041_ 1]]" || formula != "" || err != nil {
		t.Errorf("got %s, the formula %q, %v", got, formula, err)
	}
	d.expect("SELECT * FROM r EXCEPT SELECT * FROM t", "=name,n\n[No rows.]")
}

func TestAFailedExportLosesNothing(t *testing.T) {
	d := newDesk(t, map[string]string{"t.csv": sales, "old.csv": "kept"})
	for _, c := range [][3]string{
		{"SELECT * FROM t", "t.csv", "which it would replace"},
		{"SELECT * FROM t", "../t.csv", "path must be"},
		{"SELECT * FROM t", "t.exe", "path must be"},
		{"SELECT month(region) FROM t", "old.csv", "month() takes a date"},
	} {
		d.holds(d.call("export_data", "sql", c[0], "path", c[1]), "!Error: ", c[2])
	}
	entries, _ := os.ReadDir(d.dir)
	if old, _ := os.ReadFile(filepath.Join(d.dir, "old.csv")); string(old) != "kept" || len(entries) != 2 {
		t.Errorf("old.csv holds %q, among %v", old, entries)
	}
	d.Grant(api.Folders{Read: []string{d.dir}})
	if slices.ContainsFunc(d.Manifest.Tools, func(tool api.ToolSpec) bool { return tool.Name == exportTool }) {
		t.Error("export_data is offered without a write grant")
	}
}

func TestWorkbooksAsSpreadsheetsSaveThem(t *testing.T) {
	for _, from1904 := range []bool{false, true} {
		d, book := newDesk(t, nil), excelize.NewFile()
		d.must(book.SetWorkbookProps(&excelize.WorkbookPropsOptions{Date1904: &from1904}))
		d.must(book.SetSheetName("Sheet1", "Q1 Sales"))
		for i, row := range [][]any{
			{"Quarterly report"}, {}, {"Region", "Day", "Share", "Zip", "Sum", "Note"},
			{"North", time.Date(2024, 3, 1, 10, 0, 0, 0, time.UTC), 0.07, 501, 0.30000000000000004, "a,\"b\"\nc"},
			{nil, time.Date(2024, 12, 31, 0, 0, 0, 0, time.UTC), 0.5, 10001, 2},
			{"Total", nil, nil, nil, 2.3},
		} {
			d.must(book.SetSheetRow("Q1 Sales", fmt.Sprint("B", i+1), &row))
		}
		d.must(book.MergeCell("Q1 Sales", "B4", "B5"))
		d.must(book.SetCellRichText("Q1 Sales", "G5", []excelize.RichTextRun{{Text: "two "}, {Text: "runs", Font: &excelize.Font{Bold: true}}}))
		for column, format := range map[string]string{"D": "0.0%", "E": "00000", "F": `#,##0.00 "days";[Red]-0`} {
			style, err := book.NewStyle(&excelize.Style{CustomNumFmt: &format})
			d.must(err)
			d.must(book.SetCellStyle("Q1 Sales", column+"4", column+"5", style))
		}
		_, err := book.NewSheet("Unsaved")
		d.must(err)
		d.must(book.SetSheetRow("Unsaved", "A1", &[]any{"a", "b"}))
		d.must(book.SetCellInt("Unsaved", "A2", 1))
		d.must(book.SetCellFormula("Unsaved", "B2", "A2*2"))
		saved, err := book.WriteToBuffer()
		d.must(err)

		blocks := d.attach("report.xlsx", "xlsx", saved.String())
		d.holds(blocks[0].Text, "\nTable Q1_Sales, 2 rows:\n", "Above the header: Quarterly report", "\nTable Unsaved")
		d.expect("SELECT * FROM Q1_Sales", "Region,Day,Share,Zip,Sum,Note\nNorth,2024-03-01 10:00:00,7,00501,0.3,\"a,\"\"b\"\"\nc\"\nNorth,2024-12-31 00:00:00,50,10001,2,two runs")
		d.holds(d.query("SELECT a, b FROM Unsaved"), "1,NULL", "Some formulas have no saved result")

		d.write("unsaved.xlsx", saved.String())
		d.holds(d.query("SELECT a FROM 'unsaved.xlsx'"), "a\n1\n")

		d.write("cut.xlsx", saved.String()[:saved.Len()/2])
		d.holds(d.query("SELECT * FROM cut"), "!Error: ~/cut.xlsx cannot be read: it is not an .xlsx workbook, or is damaged")
	}
}
