"""The words by which `non_content.py` knows a page, in many languages. Each test takes lower-case text."""

import re


def _any_of(phrases: str) -> str:
    """A pattern for phrases that are parted by line ends, or by bars between spaces."""
    return "|".join(phrase.strip() for phrase in re.split(r" \| |\n", phrases) if phrase.strip())


_CHALLENGE_TITLES = _any_of("""
    just a moment | one moment,? please | attention required | access denied | are you a (?:ro)?bot | are you human
    robot check | bot verification | human verification | security check | client challenge | captcha | ddos-guard
    robot challenge screen | vercel security checkpoint | pardon our interruption | request rejected
    un instant | un momento | um momento | einen moment | nur einen moment | even geduld | cierpliwości
    bir dakika lütfen | один момент | вы не робот | 请稍候 | 請稍候 | しばらくお待ちください | 잠시만 기다리십시오
""")
_CHALLENGE_PHRASES = _any_of(r"""
    checking your browser | verif\w+ your browser | security of your connection | site connection is secure
    you(?: are|.re) (?:a )?human | you(?: are|.re) not a (?:ro)?bot | request is being verified | unusual traffic
    enable javascript and cookies | complete the security check | press . hold | ray id | incapsula incident
    ddos protection by | protected by anubis | sucuri website firewall | access to this page has been denied
    sie ein mensch sind | kein (?:ro)?bot(?:er)? (?:sind|bist) | browser wird überprüft
    vous êtes (?:un )?humain | pas un robot | vérification de votre navigateur
    eres (?:un )?humano | es un ser humano | no eres un (?:ro)?bot | você é humano | não é um robô
    non sei un (?:ro)?bot | geen (?:ro)?bot bent | nie jesteś (?:ro)?botem | insan olduğunuz | bukan robot
    вы не робот | что вы человек | проверка (?:вашего )?браузера
    人机验证 | 是否是真人 | 正在检查您的浏览器 | 人間であることを確認 | ロボットではない | 사람인지 확인
""")
_NOTICE_TITLES = _any_of(r"""
    (?:429 )?too many requests | rate limit(?:ed| exceeded| reached) | bandwidth limit exceeded | database error
    (?:503 )?service (?:temporarily )?unavailable | (?:502 )?bad gateway | (?:504 )?gateway time-?out
    (?:500 )?internal server error | (?:web)?site (?:is )?(?:temporarily |currently )?(?:unavailable|offline)
    (?:web)?site (?:is )?(?:under(?:going)?|down for|closed for) maintenance
""")
_CLOSURE_TITLES = r"(?:under(?:going)?|down for) maintenance|we.ll be (?:right )?back(?: soon)?"
_SITE = r"\b(?:(?:web)?site|server|th(?:e|is) (?:service|page))"
_NOTICE_PHRASES = _any_of(rf"""
    (?:site|content|service|page) is (?:currently )?(?:not |un)available (?:in|from|to) (?:your|most|visitors)
    (?:not |un)available in your (?:region|country|location)
    access from your (?:\w+ )?(?:has been|is) (?:blocked|limited)
    (?:your|the|this) (?:request|ip(?: address)?) (?:has been|was) (?:blocked|banned) | requested url was rejected
    you are now in line | you are (?:now )?in (?:a|the) (?:virtual )?(?:queue|waiting room)
    (?:anfrage|zugriff) wurde (?:\w+ ){{0,3}}(?:blockiert|gesperrt) | in ihre[mr] (?:land|region) nicht verfügbar
    requête a été bloquée | pas disponible dans votre (?:pays|région) | solicitud ha sido bloqueada
    no está disponible en [st]u (?:país|región) | запрос (?:был )?заблокирован | недоступен в вашем регионе
    (?:sent|made|making|sending|received) too many requests | too many requests (?:from|in a)
    you(?: are|.re| have|.ve) be(?:ing|en) rate.limited | error establishing a database connection
    there has been a critical error on (?:this|your) website
    (?:{_SITE} is|\bwe are|\bwe.re) (?:\w+ )?(?:unavailable|down|offline) (?:for|due to) (?:\w+ )?maintenance
    (?:{_SITE} is|\bwe are|\bwe.re) (?:\w+ )?(?:under|undergoing|performing) (?:\w+ )?maintenance(?! (?:on|to|of) )
    briefly unavailable for scheduled maintenance | maintenance mode is on | unable to service your request
    {_SITE} is (?:temporarily unavailable|too busy|overloaded) | {_SITE} will be back shortly
    zu viele anfragen | (?:seite|website|shop) ist (?:\w+ )?wegen wartungsarbeiten
    (?:seite|website|shop) (?:ist|befindet sich) (?:\w+ )?im wartungsmodus
    trop de requêtes | site (?:est )?(?:\w+ )?en (?:cours de )?maintenance
    demasiadas (?:solicitudes|peticiones) | sitio (?:web )?(?:está )?en mantenimiento | site (?:está )?em manutenção
    troppe richieste | sito (?:è )?in manutenzione | site is (?:\w+ )?in onderhoud | trwa przerwa techniczna
    слишком много запросов | сайт временно недоступен | на сайте (?:ведутся|проводятся) технические работы
    (?:请求|访问)过于频繁 | (?:网站|系统)(?:正在)?维护中 | (?:사이트|서버|시스템|서비스)\w? (?:\w+ )?점검 중입니다
    (?:サイト|システム|サーバー?)[\w、]{{0,6}}メンテナンス中です
    (?<![\w、])(?:ただいま|只今|現在)?、?メンテナンス中です
""")
_CRASH_REPORT = r"(?:fatal|parse) error ?: .{0,500}? in \S+\.php|traceback \(most recent call last\)"
_SUPPOSITIONS = r"\b(?:if|when|whenever|while|means?|says?)\b[^.,!?]*"
_ADDRESSES_TO_VISITOR = _any_of(r"""
    \b(?:sorry|(?:wh)?o+ps|please|unfortunately|below|to (?:continue|proceed)|requested url|this (?:web)?site)\b
    \byou(?: are|.re| were| have|.ve)? (?:look|request|tri|try|reach|land|follow|sent|seeing|been|hit)
    \b(?:bitte|leider|désolée?s?|veuillez|lo sentimos|por favor|desculpe|spiacenti|helaas|przepraszamy|proszę|lütfen)\b
    извините | пожалуйста | к сожалению | 抱歉 | 请(?!求) | 請(?!求) | 申し訳 | ください | 죄송
""")
_NOT_FOUND_PHRASES = _any_of(r"""
    page (?:was |is )?not found | page (?:\w+ ){0,5}(?:could not|couldn.t|cannot|can.t) be found
    page (?:\w+ ){0,5}(?:does not|doesn.t|no longer) exist | (?:couldn.t|could not|cannot|can.t) find th\w+ page
    seite (?:\w+ ){0,2}nicht gefunden | page introuvable | page non trouvée | page n.existe pas
    p[aá]gina no encontrada | p[aá]gina não encontrada | pagina non trovata | pagina niet gevonden
    nie znaleziono strony | strona nie istnieje | stránka nenalezena | sidan (?:\w+ ){0,3}hitta\w+
    sayfa bulunamadı | halaman tidak ditemukan | không tìm thấy trang | страница не найдена | сторінку не знайдено
    页面不存在 | 页面未找到 | 找不到[页頁網]\w | ページが見つかりません | 페이지를 찾을 수 없\w+
    الصفحة غير موجودة | صفحه پیدا نشد | ไม่พบหน้า | η σελίδα δεν βρέθηκε
""")
_NOT_FOUND_TITLES = (
    rf"(?:\w+ )?404(?: error| page)?|(?:404 |this )?(?:(?:file )?not found|nothing found|{_NOT_FOUND_PHRASES})"
)

_MISSING = r"(?:page|product|item|article|post|content|file|listing|category|resource|url)"
_APOLOGY = r"(?:(?:wh)?o+ps|sorry|we.re sorry|uh.oh|oh no|(?:\w+ )?404(?: error)?|error)\W+"
_NOT_FOUND_HEADINGS = (
    rf"(?:{_APOLOGY})*(?:(?:error|fehler|erreur|erro|errore|ошибка) )?404(?: error)?"
    rf"|(?:{_APOLOGY})*(?:(?:the|that|this|we|die|diese|la|cette|esta) )?(?:requested )?"
    rf"(?:(?:{_MISSING} )?not found|{_NOT_FOUND_PHRASES})s?"
)
_LOG_IN = _any_of(r"""
    log[ -]?[io]n | sign[ -]?in | anmelden | anmeldung | einloggen | connexion | se connecter | connectez-vous
    inicia(?:r)? sesi[oó]n | inicio de sesi[oó]n | acceder | entrar | iniciar sessão | accedi | inloggen | aanmelden
    logowanie | zaloguj(?: się)? | přihlášení | logga in | giriş(?: yap)? | masuk | đăng nhập
    вход | войти | авторизация | вхід | 登录 | 登入 | ログイン | 로그인 | تسجيل الدخول | ورود | เข้าสู่ระบบ | σύνδεση
""")
_LOGIN_TITLES = (
    rf"(?:please |member |customer |user |account )?(?:{_LOG_IN})(?: required| page| (?:to|or|with) [\w .]{{1,40}})?"
    r"|(?:authentication|authori[sz]ation|password) required|members only|password protected"
)
_LOGIN_DEMANDS = _any_of(r"""
    (?:log|sign)(?:ged|ed)?[ -]?in (?:or (?:\w+ ){1,3})?to (?:continue|view|see|read|access)(?! \w* ?(?:pric|comment))
    (?:content|page|post|site) is password.protected | (?:content|page) is (?:only )?for (?:members|subscribers)
    melden sie sich an,? um (?:fortzufahren|diese) | müssen angemeldet sein,? um diese
    connecte[rz](?:-vous)? pour (?:continuer|accéder) | inicia\w? sesión para (?:continuar|acceder)
    faça login para (?:continuar|acessar) | accedi per continuare | log in om verder | zaloguj się, aby kontynuować
    войдите, чтобы продолжить | 登录后(?:查看|继续) | ログインが必要です | 로그인이 필요
""")
PASSWORDS = _any_of("""
    password | passwort | kennwort | mot de passe | contraseña | senha | wachtwoord | hasło | heslo | lösenord | şifre
    kata sandi | mật khẩu | пароль | 密码 | 密碼 | パスワード | 비밀번호 | كلمة المرور | รหัสผ่าน
""").split("|")
_LOADING = _any_of("""
    loading | please wait | wird geladen | lädt | laden | chargement | cargando | carregando | caricamento | ładowanie
    yükleniyor | memuat | загрузка | 加载中 | 載入中 | 読み込み中 | 로딩
""")
_SCRIPT_NOTICES = _any_of(r"""
    enabl | disabl | requir | turn on | turned o | activ | aktiv | attiv | habilit | ativ | schakel | włącz | включ
    启用 | 開啟 | 有効 | 활성화
""")
_COOKIE_NOTICES = _any_of(r"""
    (?:we|site|website) uses? cookies | accept (?:all )?cookies
    (?:verwende|nutz|utili[sz]|usa|gebruik|używa|использу)\w* (?:\w+ ){0,2}cookie
""")

is_challenge_title = re.compile(_CHALLENGE_TITLES).fullmatch
is_notice_title = re.compile(_NOTICE_TITLES).fullmatch
is_closure_title = re.compile(_CLOSURE_TITLES).fullmatch
has_notice_phrase = re.compile(_NOTICE_PHRASES).search
has_address_to_visitor = re.compile(_ADDRESSES_TO_VISITOR).search
has_crash_report = re.compile(_CRASH_REPORT).search
supposition = re.compile(_SUPPOSITIONS)
is_not_found_title = re.compile(_NOT_FOUND_TITLES).fullmatch
is_not_found_heading = re.compile(_NOT_FOUND_HEADINGS).fullmatch
is_login_title = re.compile(_LOGIN_TITLES).fullmatch
has_login_demand = re.compile(_LOGIN_DEMANDS).search
has_log_in = re.compile(_LOG_IN).search
is_loading = re.compile(rf"(?:\W*(?:{_LOADING}))+(?: \w+){{0,2}}\W*").fullmatch
has_script_notice = re.compile(_SCRIPT_NOTICES).search
has_cookie_notice = re.compile(_COOKIE_NOTICES).search
has_challenge_phrase = re.compile(_CHALLENGE_PHRASES).search
has_not_found_phrase = re.compile(_NOT_FOUND_PHRASES).search
