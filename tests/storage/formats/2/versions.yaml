Notations, version 1 from run 1:
- Id,Name,Rate,Price,Share,Paid,Day,Seen,Zoned,Opens,Nothing
- 1,Größe; XL,1.5,"1.200,50 €","12,5%",true,2020-01-31,2020-01-31 17:00:00,2020-01-31 16:00:00+00:00,09:30:00,
- ',NA,-2.25,"(45,00 €)","-50,0%",false,2020-02-29,2068-02-29 00:00:00,2020-06-30 23:30:00+00:00,17:45:10,'
- 3,,,,,,,,,,
Types, version 1 from run 1:
- Id,Name,Zip,Big,Rate,Ratio,Price,Share,Paid,Day,Seen,Zoned,Opens,Nothing
- 1,"Größe, XL",007,12345678901234567890123,1.50,1.5e-7,"$1,200.50",12.5%,true,2020-01-31,2020-01-31 17:00:00.25,2020-01-31 16:00:00+00:00,09:30:00,
- 2,NA,010,-5,2.25,2.5e+20,($45.00),50.0%,false,2020-02-29,2020-02-29 00:00:00,2020-06-30 23:30:00+00:00,17:45:10,
- 3,,,,,,,,,,,,,
Types, version 2 from run 1:
- Id,Name,Zip,Big,Rate,Ratio,Price,Share,Paid,Day,Seen,Zoned,Opens,Nothing
- 3,,,,,,,,,,,,,
- 2,NA,010,-5,2.25,2.5e+20,($45.00),50.0%,false,2020-02-29,2020-02-29 00:00:00,2020-06-30 23:30:00+00:00,17:45:10,
- 1,"Größe, XL",007,12345678901234567890123,1.50,1.5e-7,"$1,200.50",12.5%,true,2020-01-31,2020-01-31 17:00:00.25,2020-01-31 16:00:00+00:00,09:30:00,
Sales, version 1 from run 1:
- Id,Region,Tag,Betrag
- 1,Süd,2020-05-13,1234.50
- 2,West,2020-05-14,10.00
- 2,West,2020-05-14,10.00
- 3,Süd,2020-06-02,0.25
Sales, version 2 from run 1:
- Id,Region,Tag,Betrag
- 1,Süd,2020-05-13,1234.50
- 2,West,2020-05-14,10.00
- 3,Süd,2020-06-02,0.25
Sales, version 3 from run 1:
- Id,Region,Tag,Betrag
- 2,West,2020-05-14,10.00
- 3,Süd,2020-06-02,0.25
Sales, version 4 from run 1:
- Id,Region,Tag,Betrag,Large
- 2,West,2020-05-14,10.00,true
- 3,Süd,2020-06-02,0.25,false
Sales, version 5 from run 1:
- Id,Region,Tag,Betrag,Large,Running
- 2,West,2020-05-14,10.00,true,10.00
- 3,Süd,2020-06-02,0.25,false,0.25
Sales_Concatenate, version 1 from run 1:
- Id,Region,Tag,Betrag
- 1,Süd,2020-05-13,1234.50
- 2,West,2020-05-14,10.00
- 3,Süd,2020-06-02,0.25
Twice, version 1 from run 1:
- Id,Region,Tag,Betrag
- 1,Süd,2020-05-13,1234.50
- 2,West,2020-05-14,10.00
- 3,Süd,2020-06-02,0.25
- 1,Süd,2020-05-13,1234.50
- 2,West,2020-05-14,10.00
- 3,Süd,2020-06-02,0.25
Totals, version 1 from run 1:
- Region,Total,Orders
- Süd,2469.50,4
- West,20.00,2
Totals_ColumnUnion, version 1 from run 1:
- Region,Total,Orders,Label
- Süd,2469.50,4,may
- West,20.00,2,may
Totals_Merge, version 1 from run 1:
- Region,Total,Orders,Id,Region_1,Tag,Betrag
- Süd,2469.50,4,,,,
- West,20.00,2,1,Süd,2020-05-13,1234.50
- ',,,2,West,2020-05-14,10.00'
- ',,,3,Süd,2020-06-02,0.25'
Sales_Join, version 1 from run 1:
- Id,Region,Tag,Betrag,Name,Zip,Big,Rate,Ratio,Price,Share,Paid,Day,Seen,Zoned,Opens,Nothing
- 1,Süd,2020-05-13,1234.50,"Größe, XL",007,12345678901234567890123,1.50,1.5e-7,"$1,200.50",12.5%,true,2020-01-31,2020-01-31 17:00:00.25,2020-01-31 16:00:00+00:00,09:30:00,
- 2,West,2020-05-14,10.00,NA,010,-5,2.25,2.5e+20,($45.00),50.0%,false,2020-02-29,2020-02-29 00:00:00,2020-06-30 23:30:00+00:00,17:45:10,
- 3,Süd,2020-06-02,0.25,,,,,,,,,,,,,
Sales_Join, version 2 from run 1:
- Id,Region,Price,Betrag
- 1,Süd,"$1,200.50",1234.50
- 2,West,($45.00),10.00
- 3,Süd,,0.25
Wide, version 1 from run 1:
- Id,Süd,West
- 1,1234.50,
- 2,,10.00
- 3,0.25,
Wide, version 2 from run 1:
- Id,Region,Betrag
- 1,Süd,1234.50
- 1,West,
- 2,Süd,
- 2,West,10.00
- 3,Süd,0.25
- 3,West,
Sales_Compare, version 1 from run 1:
- Id,Change,Column,Before,After
- 1,removed,,,
Doubled, version 1 from run 1:
- Id,Region,Tag,Betrag
- 1,Süd,2020-05-13,1234.50
- 2,West,2020-05-14,10.00
- 3,Süd,2020-06-02,0.25
- 1,Süd,2020-05-13,1234.50
- 2,West,2020-05-14,10.00
- 3,Süd,2020-06-02,0.25
Absolute, version 1 from run 2:
- Id,Region,Tag,Betrag
- 1,Süd,2020-05-13,1234.50
- 2,West,2020-05-14,10.00
- 2,West,2020-05-14,10.00
- 3,Süd,2020-06-02,0.25
Report, version 1 from run 2:
- Column1,Column2
- 1,007
- ','
- ',008'
Cut, version 1 from run 2:
- 1,007
- none,008
Cells, version 1 from run 2:
- a,b
- 1,3
- 2,4
Parts, version 1 from run 2:
- n
- '1'
Reloaded, version 1 from run 2:
- Region,Total,Orders
- Süd,2469.50,4
- West,20.00,2
Absolute, version 1 from run 3:
- Id,Region,Tag,Betrag
- 1,Süd,2020-05-13,1234.50
- 2,West,2020-05-14,10.00
- 2,West,2020-05-14,10.00
- 3,Süd,2020-06-02,0.25
Report, version 1 from run 3:
- Column1,Column2
- 1,007
- ','
- ',008'
Cut, version 1 from run 3:
- 1,007
- none,008
Cells, version 1 from run 3:
- a,b
- 1,3
- 2,4
Parts, version 1 from run 3:
- n
- '1'
Reloaded, version 1 from run 3:
- Region,Total,Orders
- Süd,2469.50,4
- West,20.00,2
Frame, version 1 from run 4:
- n
- '1'
- '2'
Types, version 1 from run 5:
- Id,Name,Zip,Big,Rate,Ratio,Price,Share,Paid,Day,Seen,Zoned,Opens,Nothing
- 3,,,,,,,,,,,,,
- 2,NA,010,-5,2.25,2.5e+20,($45.00),50.0%,false,2020-02-29,2020-02-29 00:00:00,2020-06-30 23:30:00+00:00,17:45:10,
Types, version 1 from run 6:
- Id,Name,Zip,Big,Rate,Ratio,Price,Share,Paid,Day,Seen,Zoned,Opens,Nothing
- 2,NA,010,-5,2.25,2.5e+20,($45.00),50.0%,false,2020-02-29,2020-02-29 00:00:00,2020-06-30 23:30:00+00:00,17:45:10,
- 1,"Größe, XL",007,12345678901234567890123,1.50,1.5e-7,"$1,200.50",12.5%,true,2020-01-31,2020-01-31 17:00:00.25,2020-01-31 16:00:00+00:00,09:30:00,
Types, version 2 from run 6:
- Id,Name,Zip,Big,Rate,Ratio,Price,Share,Paid,Day,Seen,Zoned,Opens,Nothing,Twice
- 2,NA,010,-5,2.25,2.5e+20,($45.00),50.0%,false,2020-02-29,2020-02-29 00:00:00,2020-06-30 23:30:00+00:00,17:45:10,,($90.00)
- 1,"Größe, XL",007,12345678901234567890123,1.50,1.5e-7,"$1,200.50",12.5%,true,2020-01-31,2020-01-31 17:00:00.25,2020-01-31 16:00:00+00:00,09:30:00,,"$2,401.00"
Types, version 1 from run 7:
- Id,Name,Zip,Big,Rate,Ratio,Price,Share,Paid,Day,Seen,Zoned,Opens,Nothing
- 2,NA,010,-5,2.25,2.5e+20,($45.00),50.0%,false,2020-02-29,2020-02-29 00:00:00,2020-06-30 23:30:00+00:00,17:45:10,
- 1,"Größe, XL",007,12345678901234567890123,1.50,1.5e-7,"$1,200.50",12.5%,true,2020-01-31,2020-01-31 17:00:00.25,2020-01-31 16:00:00+00:00,09:30:00,
