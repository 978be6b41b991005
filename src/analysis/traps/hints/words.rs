//! The words that hints go by, in several languages.
//!
//! Each list is separated by spaces. Words are in lower case, without `-` and `_`.

use super::ParameterRole;

pub(super) const NAMES: &[(ParameterRole, &str)] = &[
    (
        ParameterRole::Action,
        "action do act addtocart addtowishlist addtocompare add remove removeitem wishlist compare \
        replytocom reply vote like share print buy cart basket aktion warenkorb merkzettel vergleichen panier \
        ajouter comparer accion carrito comprar agregar anadir carrello aggiungi carrinho adicionar \
        winkelwagen koszyk dodaj sepet korzina kupit",
    ),
    (
        ParameterRole::Date,
        "date day week month year cal calendar tribebardate eventdate ical datum woche monat jahr \
        kalender jour semaine mois annee fecha dia semana mes ano anio giorno mese anno dag maand jaar \
        dzien miesiac rok tarih gun ay yil god mesyac дата месяц год",
    ),
    (
        ParameterRole::Filter,
        "filter filters facet facets attr attribute color colour size brand price minprice maxprice \
        pricemin pricemax material style fit gender rating manufacturer vendor pattern width length weight \
        availability instock stock condition feature features \
        farbe groesse grosse größe marke preis hersteller stil couleur taille marque prix matiere filtre \
        talla tamano marca precio filtro colore taglia prezzo materiale cor tamanho preco \
        kleur maat merk prijs materiaal kolor rozmiar marka cena farg storlek pris vari koko hinta \
        barva velikost znacka renk beden fiyat warna ukuran merek harga cvet tsvet razmer brend iro saizu \
        цвет размер бренд цена 色 颜色 尺码 品牌 价格 サイズ ブランド 価格",
    ),
    (
        ParameterRole::Identity,
        "id uuid guid uid pid item itemid product productid sku article articleid post postid story \
        doc docid document slug title topic thread file artikel produkt produit producto articulo \
        prodotto produto tovar urun \
        route controller module component option part section path cpath category categoryid cat catid \
        idcategory idproduct variant variantid variationid kategorie categorie categoria",
    ),
    (
        ParameterRole::Language,
        "lang language locale hl lng sprache langue idioma lingua taal jezyk dil yazyk currency",
    ),
    (
        ParameterRole::Page,
        "page p pg paged pagenum pagenumber pageno pn start offset skip limitstart seite pagina pag \
        strona strana stranica stranitsa sayfa sida side sivu oldal halaman trang страница 页 ページ",
    ),
    (
        ParameterRole::Presentation,
        "sort sortby sortorder order orderby dir direction view display layout mode limit \
        perpage pagesize show productlistorder productlistdir productlistlimit productlistmode \
        sortierung sortieren ansicht anzahl proseite tri trier ordre affichage vue parpage orden ordenar vista \
        porpagina ordina ordine ordem sorteer sortering weergave sortuj sortowanie widok razeni sirala \
        siralama gorunum sortirovka vid urut сортировка 排序",
    ),
    (
        ParameterRole::Return,
        "next return returnto returnurl returnuri redirect redirectto redirecturi redirecturl continue \
        destination back backurl goto returnpath backto backlink nexturl continueurl redir redirurl \
        wantsurl uenc camefrom weiter zurueck retour volver retorno ritorno terug powrot",
    ),
    (
        ParameterRole::Revision,
        "v ver version rev revision commit sha hash h id2 oldid diff curid build",
    ),
    (
        ParameterRole::Search,
        "q s query search searchterm keyword keywords term text phrase suche suchbegriff recherche \
        buscar busqueda cerca ricerca busca pesquisa zoek zoeken szukaj hledat sok haku ara arama cari poisk \
        поиск 搜索 検索",
    ),
    (
        ParameterRole::Session,
        "sid ssid zenid oscsid cfid cftoken forcesid sitzung sitzungsid sesion idsesion sessao \
        sesja sessie oturum istunto sesi seance relace сессия",
    ),
    (
        ParameterRole::Signature,
        "sig signature sign signed hmac mac md5 expires expiry exp policy keypairid checksum \
        signatur firma assinatura podpis imza",
    ),
    (
        ParameterRole::Tracking,
        "gclid gbraid wbraid dclid fbclid msclkid yclid ttclid twclid igshid srsltid mccid mceid \
        ga gl gadsource ref referrer source src campaign affiliate aff trk cb cachebust nocache ts timestamp \
        rand rnd rsc quelle kampagne campagne campana origen fuente",
    ),
];

pub(super) const PREFIXES: &[(ParameterRole, &str)] = &[
    (ParameterRole::Tracking, "utm"),
    (ParameterRole::Tracking, "mtm"),
    (ParameterRole::Signature, "xamz"),
    (ParameterRole::Signature, "xgoog"),
    (ParameterRole::Filter, "filter"),
];

pub(super) const PRESENTATION_WORDS: &str = "asc desc ascending descending newest oldest latest popular popularity relevance \
    bestselling cheapest grid list table tiles gallery compact aufsteigend absteigend liste raster kacheln \
    croissant decroissant grille lista cuadricula griglia";

/// Parts of names that say what a link does, and that could not name a section or a category.
pub(super) const ACTION_PHRASES: &str = "addto add2 tocart tobasket wishlistadd cartadd compareadd addwish addcart addcompare \
    removefrom removeitem replyto buynow indenwarenkorb ajouteraupanier alcarrito alcarrello aocarrinho dokoszyka \
    sepeteekle upvote downvote";
/// Keys whose value chooses a page as often as an action or a layout.
pub(super) const ROUTERS: &str =
    "action do act aktion accion task op cmd view mode show display vue vista vid";
pub(super) const SEARCH_PAGES: &str = "search searchresults catalogsearch find suche suchen recherche rechercher buscar \
    busqueda buscador cerca ricerca busca pesquisa zoek zoeken szukaj hledat sok haku arama cari poisk поиск 搜索 検索";
